! Shared by every Fortran case.
module checks
  implicit none
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (holds) return
    print '(2a)', 'FAIL ', what
    stop 99
  end subroutine

  ! Every rank calls this last. In a job meant to fail, one rank calls it just before the fault.
  subroutine passed(ranks)
    use, intrinsic :: iso_fortran_env, only : output_unit
    integer, intent(in) :: ranks
    print '(a, i0)', 'ok ', ranks
    flush (output_unit)
  end subroutine
end module
