// A PE that calls a collective of an active set that it is not in is told so.
// area: shmem
// ranks: 2
// exit: nonzero
// stderr: PE 1 .*shmem_barrier
// stderr: This PE is not in the active set \(start 0, stride 1, size 1\)
#include <shmem.h>

#include "check.h"

int main(void) {
    start_shmem(2);
    passed();
    static long psync[SHMEM_BARRIER_SYNC_SIZE] = {SHMEM_SYNC_VALUE};
    shmem_barrier(0, 0, 1, psync);
    shmem_barrier_all();
    fail(__LINE__, "the mistake went unnoticed");
}
