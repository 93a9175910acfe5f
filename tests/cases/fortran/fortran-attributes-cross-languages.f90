! ranks: 1 2
! with: attributes_in_c.c
module attribute_callbacks
  use checks
  use mpi
  implicit none
  integer, parameter :: wide = MPI_ADDRESS_KIND
  integer(wide), parameter :: big = 2_wide**40 + 5, state = 2_wide**35
  integer(wide) :: deleted = 0
contains
  subroutine copy_plus_one(comm, keyval, extra_state, old, new, flag, ierror)
    integer :: comm, keyval, ierror
    integer(wide) :: extra_state, old, new
    logical :: flag
    call check(comm == MPI_COMM_WORLD .and. keyval /= MPI_KEYVAL_INVALID .and. extra_state == state, 'copy arguments')
    new = old + 1
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, keyval, value, extra_state, ierror)
    integer :: comm, keyval, ierror
    integer(wide) :: value, extra_state
    call check(comm /= MPI_COMM_NULL .and. keyval /= MPI_KEYVAL_INVALID .and. extra_state == state, 'delete arguments')
    deleted = value
    ierror = MPI_SUCCESS
  end subroutine
end module

program attributes
  use, intrinsic :: iso_c_binding
  use attribute_callbacks
  implicit none
  interface
    subroutine c_set(comm, keyval) bind(c)
      integer, value :: comm, keyval
    end subroutine
    integer(8) function c_target_address() bind(c)
    end function
    integer(8) function c_get_wide(comm, keyval) bind(c)
      integer, value :: comm, keyval
    end function
    integer function c_get_narrow(comm, keyval) bind(c)
      integer, value :: comm, keyval
    end function
    integer function c_dup(comm) bind(c)
      integer, value :: comm
    end function
    subroutine c_free(comm) bind(c)
      integer, value :: comm
    end subroutine
    integer function c_create_keyval() bind(c)
    end function
  end interface
  integer :: ranks, keyval, copy, narrow, ierror
  integer(wide) :: value
  logical :: found

  call MPI_Init(ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)

  call MPI_Comm_create_keyval(copy_plus_one, note_deletion, keyval, state, ierror)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, big, ierror)
  call check(c_get_wide(MPI_COMM_WORLD, keyval) == big, 'C reads what Fortran set')
  copy = c_dup(MPI_COMM_WORLD)
  call MPI_Comm_get_attr(copy, keyval, value, found, ierror)
  call check(found .and. value == big + 1, 'a duplication in C calls the Fortran callback')
  call check(c_get_wide(copy, keyval) == big + 1, 'C reads what the callback gave')
  call c_free(copy)
  call check(deleted == big + 1, 'a free in C calls the Fortran callback')
  call c_set(MPI_COMM_WORLD, keyval)
  call check(deleted == big, 'replacing deletes')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, value, found, ierror)
  call check(value == c_target_address(), 'Fortran reads the address that C set')
  call MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval, ierror)
  call MPI_Comm_free_keyval(keyval, ierror)

  keyval = c_create_keyval()
  call MPI_Attr_put(MPI_COMM_WORLD, keyval, -7, ierror)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
  call MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval, ierror)
  call check(c_get_narrow(copy, keyval) == -7, 'the copy outlives the original')
  call MPI_Comm_get_attr(copy, keyval, value, found, ierror)
  call check(found .and. value == -7, 'an old value keeps its sign')
  call MPI_Comm_free(copy, ierror)
  call MPI_Comm_free_keyval(keyval, ierror)

  call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, narrow, found, ierror)
  call check(narrow == c_get_narrow(MPI_COMM_WORLD, MPI_TAG_UB), 'a predefined attribute is a value')
  call MPI_Finalize(ierror)
  call passed(ranks)
end program
