program sum_of_ranks
  use mpi_f08
  implicit none
  integer :: rank, ranks

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Allreduce(MPI_IN_PLACE, rank, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  ! The operator needs the modules' object code.
  if (MPI_COMM_WORLD /= MPI_COMM_SELF .and. 2 * rank == ranks * (ranks - 1)) print '(a, i0, a)', 'correct on ', ranks, ' ranks'
  call MPI_Finalize()
end program
