// OpenSHMEM starts again after it has ended, counts nested inits, and outlives MPI or is outlived by it.
// area: shmem
// ranks: 3
// flags: -x ORDER=sSsmSM
// flags: -x ORDER=smMSsS
// flags: -x ORDER=msSsMS --mca pretend_nodes 2
// flags: -x ORDER=ssSmSsSM --mca pretend_nodes 2
// flags: -x ORDER=msSMsSsS
// stderr: ^$
#include <mpi.h>
#include <shmem.h>
#include "types.h"

static void exercise_shmem(void) {
    static long rounds, visits;
    long *cell = shmem_calloc(1, sizeof *cell);
    shmem_p(cell, rank + 1, NEXT);
    shmem_atomic_inc(&visits, NEXT);
    shmem_barrier_all();
    CHECK(*cell == PREVIOUS + 1 && visits == ++rounds);
    shmem_barrier_all();
}

int main(void) {
    int depth = 0, has_mpi = 0, flag;
    // A small letter starts, and a capital ends.
    for (const char *step = getenv("ORDER"); *step; step++) {
        if (*step == 's') start_shmem(3), depth++;
        if (*step == 'S') shmem_finalize(), depth--;
        if (*step == 'm') start(3), has_mpi = 1;
        if (*step == 'M') OK(MPI_Finalize()), has_mpi = 0;
        shmem_query_initialized(&flag);
        CHECK(!flag == !depth);

        // A receive for anything must not take a message of OpenSHMEM's.
        MPI_Request any;
        if (has_mpi) OK(MPI_Irecv(&flag, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &any));
        if (depth) CHECK(shmem_my_pe() == rank), exercise_shmem();
        if (!has_mpi) continue;
        OK(MPI_Send(&rank, 1, MPI_INT, NEXT, 0, WORLD));
        OK(MPI_Wait(&any, MPI_STATUS_IGNORE));
        CHECK(flag == PREVIOUS);
        exercise(WORLD);
    }
    return passed();
}
