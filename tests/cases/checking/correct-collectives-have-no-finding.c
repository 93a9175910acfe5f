// Arguments may differ between ranks where the signatures do not, or where they are not significant.
// area: checking
// ranks: 2 5
// flags: --check
// stderr: \A\z
#include <mpi.h>
#include "check.h"

int main(void) {
    int one[2] = {0}, all[10] = {0}, sum[2];
    MPI_Request requests[2];
    MPI_Comm copy, side, both, ring;
    start(0);
    OK(MPI_Bcast(one, rank ? 2 : 1, rank ? MPI_INT : MPI_2INT, 0, WORLD));
    OK(rank ? MPI_Bcast(one, 8, MPI_PACKED, 0, WORLD) : MPI_Bcast_c(one, 2, MPI_INT, 0, WORLD));
    OK(MPI_Gather(rank ? one : MPI_IN_PLACE, rank ? 2 : 0, MPI_INT, all, rank + 1, rank ? MPI_CHAR : MPI_2INT, 0, WORLD));
    OK(MPI_Scatter(all, 2, MPI_INT, rank ? one : MPI_IN_PLACE, 1, MPI_2INT, 0, WORLD));
    OK(MPI_Allgather(MPI_IN_PLACE, rank, MPI_FLOAT, all, 2, MPI_INT, WORLD));
    OK(MPI_Alltoall(MPI_IN_PLACE, rank, MPI_FLOAT, all, 2, MPI_INT, WORLD));
    OK(MPI_Bcast(one, 0, rank ? MPI_INT : MPI_FLOAT, 0, WORLD));

    // A nonblocking call waits for nobody, and persistent ones start in any order.
    if (rank == 1) OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Comm_idup(WORLD, &copy, &requests[0]));
    OK(MPI_Ibarrier(WORLD, &requests[1]));
    if (rank == 0) OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < 2; i++) OK(MPI_Allreduce_init(one, sum + i, 1, MPI_INT, MPI_SUM, copy, MPI_INFO_NULL, requests + i));
    for (one[0] = 0; one[0] < 2; one[0]++) {
        for (int i = 0; i < 2; i++) OK(MPI_Start(&requests[(rank + i) % 2]));
        OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        CHECK(sum[1] == one[0] * size);
    }
    for (int i = 0; i < 2; i++) OK(MPI_Request_free(&requests[i]));

    OK(MPI_Comm_split(WORLD, rank % 2, 0, &side));
    OK(MPI_Intercomm_create(side, 0, WORLD, 1 - rank % 2, 0, &both));
    int root = rank % 2 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    OK(MPI_Reduce(one, sum, 1, MPI_INT, root == MPI_PROC_NULL ? MPI_MAX : MPI_SUM, root, both));
    OK(MPI_Allgather(one, 1 + rank % 2, MPI_INT, all, 2 - rank % 2, MPI_INT, both));

    // With two ranks, both neighbours are the same.
    OK(MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring));
    OK(MPI_Neighbor_alltoallv(all, (int[]){1, 2}, (int[]){0, 1}, MPI_INT, all + 3, (int[]){2, 1}, (int[]){0, 2}, MPI_INT, ring));
    for (int i = 0; i < 4; i++) OK(MPI_Comm_free((MPI_Comm *[]){&copy, &side, &both, &ring}[i]));
    return finish();
}
