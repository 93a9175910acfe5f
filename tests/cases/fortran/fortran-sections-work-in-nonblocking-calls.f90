! ranks: 1 2 3
! simulated: 3
program sections
  use checks
  use mpi_f08
  implicit none
  integer, parameter :: n = 300
  integer, asynchronous :: sent(n, n), got(n, n), sums(8)
  integer :: wanted(n, n), rank, ranks, left, right, i, count, as_integers(MPI_STATUS_SIZE)
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)

  call MPI_Init()
  call check(MPI_SUBARRAYS_SUPPORTED, 'MPI_SUBARRAYS_SUPPORTED')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  sent = numbers_of(rank)

  ! Strides in both dimensions, one of them backwards, and too much data to be sent eagerly.
  got = 0
  call MPI_Irecv(got(2:n:2, n:1:-1), n * n / 2, MPI_INTEGER, left, 1, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(sent(1:n:2, :), n * n / 2, MPI_INTEGER, right, 1, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, statuses)
  wanted = numbers_of(left)
  call check(all(got(2:n:2, n:1:-1) == wanted(1:n:2, :)) .and. all(got(1:n:2, :) == 0), 'a section of a matrix')
  call MPI_Get_count(statuses(1), MPI_INTEGER, count)
  call MPI_Status_f082f(statuses(1), as_integers)
  call check(count == n * n / 2 .and. statuses(1)%MPI_SOURCE == left .and. as_integers(MPI_TAG) == 1, 'its status')

  ! A persistent request reads its section again at each start, and a short message leaves the rest alone.
  got = 0
  call MPI_Recv_init(got(3, :), n, MPI_INTEGER, left, 2, MPI_COMM_WORLD, requests(1))
  call MPI_Send_init(sent(5, :), 4, MPI_INTEGER, right, 2, MPI_COMM_WORLD, requests(2))
  do i = 1, 3
    sent(5, :) = 10 * rank + i
    call MPI_Startall(2, requests)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(got(3, :4) == 10 * left + i) .and. sum(got) == 4 * (10 * left + i), 'a persistent row')
  end do
  call MPI_Request_free(requests(1))
  call MPI_Request_free(requests(2))

  sums = 1
  call MPI_Iallreduce(MPI_IN_PLACE, sums(1:8:2), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  call check(all(sums(1:8:2) == ranks) .and. all(sums(2:8:2) == 1), 'a reduction')

  got = -1
  call MPI_Iallgather(rank, 1, MPI_INTEGER, got(7, :ranks), 1, MPI_INTEGER, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  call check(all(got(7, :ranks) == [(i, i = 0, ranks - 1)]) .and. all(got(8, :) == -1), 'a block from each rank')

  call MPI_Finalize()
  call passed(ranks)
contains
  function numbers_of(owner)
    integer :: owner, numbers_of(n, n), k
    numbers_of = reshape([(owner * n * n + k, k = 1, n * n)], [n, n])
  end function
end program
