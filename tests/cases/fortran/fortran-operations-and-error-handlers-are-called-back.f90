! ranks: 1 3
module callbacks
  use, intrinsic :: iso_c_binding
  use checks
  use mpi_f08
  implicit none
  type(MPI_Comm) :: failed_on = MPI_COMM_NULL
  integer :: failed_with = MPI_SUCCESS
contains
  subroutine keep_first(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    call keep_first_of_many(invec, inoutvec, int(len, MPI_COUNT_KIND), datatype)
  end subroutine

  subroutine keep_first_of_many(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: first(:), second(:)
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    call c_f_pointer(invec, first, [len])
    call c_f_pointer(inoutvec, second, [len])
    second = first
  end subroutine

  subroutine note_error(comm, error_code)
    type(MPI_Comm) :: comm
    integer :: error_code
    failed_on = comm
    call MPI_Error_class(error_code, failed_with)
  end subroutine
end module

program called_back
  use callbacks
  implicit none
  type(MPI_Op) :: ops(2)
  type(MPI_Errhandler) :: handler
  type(MPI_Comm) :: comm
  integer :: rank, ranks, i, first(2), ierror

  call MPI_Init()
  call MPI_Comm_dup(MPI_COMM_WORLD, comm)
  call MPI_Comm_rank(comm, rank)
  call MPI_Comm_size(comm, ranks)

  call MPI_Op_create(keep_first, .false., ops(1))
  call MPI_Op_create_c(keep_first_of_many, .false., ops(2))
  do i = 1, 2
    call MPI_Allreduce([rank + 10, rank + 20], first, 2_MPI_COUNT_KIND, MPI_INTEGER, ops(i), comm)
    call check(all(first == [10, 20]), 'an operation that does not commute')
    call MPI_Op_free(ops(i))
  end do
  call check(all(ops == MPI_OP_NULL), 'freed operations')

  call MPI_Comm_create_errhandler(note_error, handler)
  call MPI_Comm_set_errhandler(comm, handler)
  call MPI_Errhandler_free(handler)
  call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, comm, ierror)
  call check(ierror /= MPI_SUCCESS .and. failed_on == comm .and. failed_with == MPI_ERR_RANK, 'a wrong rank')
  call MPI_Send(rank, 1, MPI_INTEGER, 0, -9, comm)
  call check(failed_with == MPI_ERR_TAG, 'an error without ierror')

  call MPI_Comm_free(comm)
  call MPI_Finalize()
  call passed(ranks)
end program
