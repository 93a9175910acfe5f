! ranks: 2
program awkward_sections
  use checks
  use mpi_f08
  implicit none
  type particle
    integer :: id
    double precision :: mass
  end type
  type(particle), asynchronous :: particles(6)
  integer, asynchronous :: grid(6, 5, 4), line(12), total(12)
  integer :: flat(72), rank, i, round, code
  double precision :: masses(6)
  logical :: is_complete
  type(MPI_Request) :: request, pair(2)
  type(MPI_Datatype) :: alternate
  type(MPI_Win) :: window

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  grid = reshape([(i, i = 1, 120)], shape(grid))

  ! A count that ends in the middle of a column, of a section that runs backwards.
  flat = 0
  call MPI_Isend(grid(5:1:-2, 2:5, ::2), 17, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
  call MPI_Recv(flat, 72, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  flat(25:48) = pack(grid(5:1:-2, 2:5, ::2), .true.)
  call check(all(flat(1:17) == flat(25:41)) .and. flat(18) == 0, 'partial count')

  ! A datatype with gaps of its own, over a section.
  call MPI_Type_vector(3, 1, 2, MPI_INTEGER, alternate)
  call MPI_Type_commit(alternate)
  line = 0
  call MPI_Irecv(line(::2), 1, alternate, 0, 0, MPI_COMM_SELF, request)
  call MPI_Type_free(alternate)
  call MPI_Send([7, 8, 9], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call check(all(line == [7, 0, 0, 0, 8, 0, 0, 0, 9, 0, 0, 0]), 'derived datatype')

  ! A component of an array of structures.
  particles = [(particle(i, 0.5d0 * i), i = 1, 6)]
  call MPI_Sendrecv(particles%mass, 6, MPI_DOUBLE_PRECISION, 0, 0, masses, 6, MPI_DOUBLE_PRECISION, 0, 0, &
                    MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call check(all(masses == particles%mass), 'component')

  ! A persistent reduction reads its section at every start, and delivers when completion is first seen.
  call MPI_Allreduce_init(line(::3), total(2:8:2), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request)
  do round = 1, 3
    line = [(i * round + rank, i = 1, 12)]
    total = -1
    call MPI_Start(request)
    is_complete = round /= 2
    do while (.not. is_complete)
      call MPI_Request_get_status(request, is_complete, MPI_STATUS_IGNORE)
    end do
    if (round /= 2) call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(total(2:8:2) == [1, 4, 7, 10] * 2 * round + 1) .and. all(total(::2) == -1), 'persistent reduction')
    if (round == 2) call MPI_Wait(request, MPI_STATUS_IGNORE)
  end do
  call MPI_Request_free(request)

  line = 0
  line(1 + 6 * rank:4 + 6 * rank:3) = rank + 1
  call MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, line(::3), 2, MPI_INTEGER, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call check(all(line == [1, 0, 0, 1, 0, 0, 2, 0, 0, 2, 0, 0]), 'gather in place')

  line = [(i, i = 1, 12)]
  total = 0
  call MPI_Psend_init(line(::2), 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, pair(1))
  call MPI_Precv_init(total(2::2), 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, pair(2))
  call MPI_Startall(2, pair)
  call MPI_Pready_range(0, 1, pair(1))
  call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)
  call check(all(total(2::2) == line(::2)) .and. all(total(::2) == 0), 'partitions')
  call MPI_Request_free(pair(1))
  call MPI_Request_free(pair(2))

  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
  call MPI_Send(line(::2), 7, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
  call MPI_Error_class(code, i)
  call check(i == MPI_ERR_COUNT, 'count beyond the section')
  call MPI_Win_create(line(::2), 24_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_SELF, window, code)
  call MPI_Error_class(code, i)
  call check(i == MPI_ERR_BUFFER, 'window with gaps')
  call MPI_Finalize()
  call passed(2)
end program
