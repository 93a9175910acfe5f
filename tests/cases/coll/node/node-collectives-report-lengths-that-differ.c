// Where one rank's length differs from the others', some rank gets an error, none waits forever, nothing is written
// beyond a buffer, and the communicator still works.
// area: coll
// ranks: 2 5
// valgrind: never, the data is large
// flags: --mca coll_xhc_priority 100 --mca coll_acoll_priority 100
// flags: --mca coll_xhc_priority 100 --mca coll_acoll_priority 100 --mca pretend_topology "numa:2 l3:2 core:2"
// beyond the standard
#include <mpi.h>
#include "check.h"

enum { BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER, ALLGATHER, ALLTOALL, REDUCE_SCATTER, OPERATIONS };
enum { LONGEST = 300000, MOST_RANKS = 5, UNTOUCHED = 0xa5 };

static unsigned char in[MOST_RANKS * LONGEST], out[MOST_RANKS * LONGEST + 1];

static int call(int operation, int count) {
    switch (operation) {
    case BCAST: return MPI_Bcast(rank ? out : in, count, MPI_BYTE, 0, WORLD);
    case REDUCE: return MPI_Reduce(in, out, count, MPI_BYTE, MPI_BOR, 0, WORLD);
    case ALLREDUCE: return MPI_Allreduce(in, out, count, MPI_BYTE, MPI_BOR, WORLD);
    case GATHER: return MPI_Gather(in, count, MPI_BYTE, out, count, MPI_BYTE, 0, WORLD);
    case SCATTER: return MPI_Scatter(in, count, MPI_BYTE, out, count, MPI_BYTE, 0, WORLD);
    case ALLGATHER: return MPI_Allgather(in, count, MPI_BYTE, out, count, MPI_BYTE, WORLD);
    case ALLTOALL: return MPI_Alltoall(in, count, MPI_BYTE, out, count, MPI_BYTE, WORLD);
    default: return MPI_Reduce_scatter_block(in, out, count, MPI_BYTE, MPI_BOR, WORLD);
    }
}

static void try_out(int operation, int odd_rank, int odd_count, int usual_count) {
    int count = rank == odd_rank ? odd_count : usual_count;
    size_t room = count * (operation == GATHER || operation == ALLGATHER || operation == ALLTOALL ? size : 1);
    out[room] = UNTOUCHED;
    int has_failed = call(operation, count) != MPI_SUCCESS;
    CHECK(out[room] == UNTOUCHED);
    OK(MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_LOR, WORLD));
    if (!has_failed) dprintf(1, "FAIL operation %d with %d bytes on rank %d and %d elsewhere\n", operation, odd_count, odd_rank, usual_count);
    exercise(WORLD);
}

int main(void) {
    const int counts[] = {4, 200, 3000, 20000, LONGEST};
    start(0);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    for (int operation = 0; operation < OPERATIONS; operation++) {
        for (int odd = 0; odd < 5; odd++) {
            for (int usual = 0; usual < 5; usual++) try_out(operation, (odd + 2 * usual) % size, counts[odd] - 1, counts[usual]);
        }
    }
    return finish();
}
