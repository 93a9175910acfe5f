! ranks: 2
! area: sim
! flags: --mca sim_cluster hosts=8 --mca sim_cfg smpi/simulate-computation:no
program clocks
  use, intrinsic :: iso_fortran_env, only : int64
  use checks
  use mpi
  implicit none
  integer(int64) :: began, ended, rate
  integer :: ierror

  call MPI_Init(ierror)
  call system_clock(began, rate)
  call sleep(3600)
  call system_clock(ended)
  call check(ended - began == 3600 * rate + rate / 100000000, 'a sleep and one reading')
  call check(abs(MPI_Wtime() - 3600) < 1d-6, 'MPI_Wtime agrees')
  call MPI_Finalize(ierror)
  call passed(2)
end program
