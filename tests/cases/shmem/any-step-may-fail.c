// Whichever step fails in starting, using or ending OpenSHMEM, no PE hangs or crashes, and no thread is left.
// area: shmem
// ranks: 2
// flags: none
// flags: --mca pretend_nodes 2
// faults: reserving addresses for the heap; completing operations; waiting for the other PEs
#include <shmem.h>
#include "holdings.h"

int main(void) {
    static long global;
    shmem_ctx_t ctx;
    shmem_team_t team;
    start_shmem(2);
    long *cell = shmem_calloc(1, sizeof *cell);
    CHECK(cell);
    if (shmem_ctx_create(0, &ctx) != 0) ctx = SHMEM_CTX_DEFAULT;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &team);
    shmem_ctx_long_p(ctx, cell, 5, 1 - rank);
    shmem_long_atomic_add(&global, 6, 1 - rank);
    shmem_ctx_quiet(ctx);
    shmem_barrier_all();
    CHECK(*cell == 5 && global == 6);
    shmem_finalize();
    dprintf(1, "holds %d threads\n", holdings(1).threads);
    return passed();
}
