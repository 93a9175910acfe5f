! ranks: 1 4
program strings_and_logicals
  use, intrinsic :: iso_c_binding
  use checks
  use mpi
  implicit none
  character(len=MPI_MAX_OBJECT_NAME) :: name
  character(len=8) :: value
  integer :: rank, ranks, info, grid, length, dims(2), coords(2), into, out, ierror
  logical :: flag, periods(2), votes(2)
  type(c_ptr) :: memory
  integer, pointer :: numbers(:)

  call MPI_Initialized(flag, ierror)
  call check(.not. flag, 'not initialized')
  call MPI_Init(ierror)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, ierror=ierror, rank=rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)

  name = repeat('x', len(name))
  call MPI_Comm_set_name(MPI_COMM_WORLD, ' the world   ', ierror)
  call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, ierror)
  call check(name == ' the world' .and. length == 10, 'a name loses only its trailing blanks')

  call MPI_Info_create(info, ierror)
  call MPI_Info_set(info, '  key ', '  value  ', ierror)
  length = len(value)
  call MPI_Info_get_string(info, 'key', length, value, flag, ierror)
  call check(flag .and. value == 'value' .and. length == 5, 'keys and values lose blanks at both ends')
  call MPI_Info_get(info, 'other', len(value), value, flag, ierror)
  call check(.not. flag .and. value == 'value', 'a missing key leaves the value alone')
  call MPI_Info_free(info, ierror)

  call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., grid, ierror)
  call MPI_Cart_get(grid, 2, dims, periods, coords, ierror)
  call check(all(periods .eqv. [.false., .true.]), 'an array of logicals')
  call MPI_Comm_free(grid, ierror)
  votes = [.true., rank /= 0]
  call MPI_Allreduce(MPI_IN_PLACE, votes, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, ierror)
  call check(all(votes .eqv. [.true., .false.]), 'a logical reduction')

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., grid, ierror)
  call MPI_Dist_graph_neighbors_count(grid, into, out, flag, ierror)
  call check(into == 1 .and. out == 1 .and. .not. flag, 'MPI_UNWEIGHTED')
  call MPI_Comm_free(grid, ierror)

  call MPI_Alloc_mem(16_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory, ierror)
  call c_f_pointer(memory, numbers, [4])
  numbers = rank
  call MPI_Sizeof(numbers, length, ierror)
  call check(length == 4, 'MPI_Sizeof')
  call MPI_Free_mem(numbers, ierror)
  call MPI_Finalize(ierror)
  call passed(ranks)
end program
