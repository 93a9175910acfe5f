// Each collective gives the right result when blocking, nonblocking and persistent, small and large, under each algorithm.
// area: coll
// ranks: 1 2 5
// flags: none
// flags: --mca coll_allreduce_algorithm ring --mca coll_bcast_algorithm pipeline --mca coll_allgather_algorithm ring --mca coll_alltoall_algorithm pairwise --mca coll_reduce_algorithm pipeline --mca coll_reduce_scatter_algorithm ring --mca coll_barrier_algorithm dissemination --mca coll_segment_size 40000
// flags: --mca coll_allreduce_algorithm rabenseifner --mca coll_bcast_algorithm scatter_allgather --mca coll_allgather_algorithm bruck --mca coll_alltoall_algorithm bruck --mca coll_reduce_algorithm pairwise --mca coll_gather_algorithm binomial --mca coll_scan_algorithm linear
// flags: --mca coll_allreduce_algorithm recursive_doubling --mca coll_bcast_algorithm binomial --mca coll_allgather_algorithm linear --mca coll_reduce_algorithm binomial --mca coll_reduce_scatter_algorithm reduce_then_scatter --mca coll_max_requests 1
#include <mpi.h>
#include "check.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT, LARGE = 20011 };
static int form, *in, *out;

// A persistent request is started twice, so nothing may be left over from the first time.
#define RUN(blocking, nonblocking, ...) do { \
    MPI_Request request; \
    memset(out, 0xff, sizeof(int) * n * size); \
    if (form == BLOCKING) { OK(MPI_##blocking(__VA_ARGS__)); break; } \
    if (form == NONBLOCKING) OK(MPI_##nonblocking(__VA_ARGS__, &request)); \
    else OK(MPI_##blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &request)); \
    for (int again = form == PERSISTENT; again >= 0; again--) { \
        if (form == PERSISTENT) OK(MPI_Start(&request)); \
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE)); \
    } \
    if (form == PERSISTENT) OK(MPI_Request_free(&request)); \
} while (0)

#define EXPECT(count, value) for (int i = 0; i < (count); i++) CHECK(out[i] == (value))

static int operand(int of, int index) { return 1000 * of + index; }
static int sum(int ranks, int index) { return 500 * ranks * (ranks - 1) + ranks * index; }

static void try_all(int n) {
    int root = size / 2, counts[size], reversed[size];
    for (int i = 0; i < n * size; i++) in[i] = operand(rank, i);
    for (int i = 0; i < size; i++) counts[i] = n, reversed[i] = (size - 1 - i) * n;

    RUN(Barrier, Ibarrier, WORLD);
    RUN(Bcast, Ibcast, rank == root ? in : out, n, MPI_INT, root, WORLD);
    EXPECT(rank == root ? 0 : n, operand(root, i));
    RUN(Gather, Igather, in, n, MPI_INT, out, n, MPI_INT, root, WORLD);
    EXPECT(rank == root ? n * size : 0, operand(i / n, i % n));
    RUN(Gatherv, Igatherv, in, n, MPI_INT, out, counts, reversed, MPI_INT, root, WORLD);
    EXPECT(rank == root ? n * size : 0, operand(size - 1 - i / n, i % n));
    RUN(Scatter, Iscatter, in, n, MPI_INT, out, n, MPI_INT, root, WORLD);
    EXPECT(n, operand(root, rank * n + i));
    RUN(Scatterv, Iscatterv, in, counts, reversed, MPI_INT, out, n, MPI_INT, root, WORLD);
    EXPECT(n, operand(root, reversed[rank] + i));
    RUN(Allgather, Iallgather, in, n, MPI_INT, out, n, MPI_INT, WORLD);
    EXPECT(n * size, operand(i / n, i % n));
    RUN(Allgatherv, Iallgatherv, in, n, MPI_INT, out, counts, reversed, MPI_INT, WORLD);
    EXPECT(n * size, operand(size - 1 - i / n, i % n));
    RUN(Alltoall, Ialltoall, in, n, MPI_INT, out, n, MPI_INT, WORLD);
    EXPECT(n * size, operand(i / n, rank * n + i % n));
    RUN(Alltoallv, Ialltoallv, in, counts, reversed, MPI_INT, out, counts, reversed, MPI_INT, WORLD);
    EXPECT(n * size, operand(size - 1 - i / n, reversed[rank] + i % n));

    RUN(Reduce, Ireduce, in, out, n, MPI_INT, MPI_SUM, root, WORLD);
    EXPECT(rank == root ? n : 0, sum(size, i));
    RUN(Allreduce, Iallreduce, in, out, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT(n, sum(size, i));
    RUN(Reduce_scatter, Ireduce_scatter, in, out, counts, MPI_INT, MPI_SUM, WORLD);
    EXPECT(n, sum(size, rank * n + i));
    RUN(Reduce_scatter_block, Ireduce_scatter_block, in, out, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT(n, sum(size, rank * n + i));
    RUN(Scan, Iscan, in, out, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT(n, sum(rank + 1, i));
    RUN(Exscan, Iexscan, in, rank == 0 ? NULL : out, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT(rank == 0 ? 0 : n, sum(rank, i));

    // On a ring of one or two ranks both neighbours are the same rank.
    MPI_Comm ring;
    OK(MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring));
    int behind = (rank + size - 1) % size, ahead = (rank + 1) % size, pair[2] = {operand(rank, 0), operand(rank, 1)};
    RUN(Neighbor_alltoall, Ineighbor_alltoall, pair, 1, MPI_INT, out, 1, MPI_INT, ring);
    CHECK(out[0] == operand(behind, 1) && out[1] == operand(ahead, 0));
    RUN(Neighbor_allgather, Ineighbor_allgather, pair, 1, MPI_INT, out, 1, MPI_INT, ring);
    CHECK(out[0] == operand(behind, 0) && out[1] == operand(ahead, 0));
    OK(MPI_Comm_free(&ring));
}

int main(void) {
    OK(MPI_Init(NULL, NULL));
    OK(MPI_Comm_size(WORLD, &size));
    join(WORLD, size);
    in = malloc(sizeof(int) * LARGE * size);
    out = malloc(sizeof(int) * LARGE * size);
    for (form = BLOCKING; form <= PERSISTENT; form++) try_all(1), try_all(LARGE);
    return finish();
}
