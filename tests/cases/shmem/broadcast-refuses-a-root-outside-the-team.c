// The message gives the root and the range.
// area: shmem
// ranks: 2
// exit: nonzero
// stderr: PE 1 .*shmem_int_broadcast
// stderr: PE_root is 2, but the PEs of SHMEM_TEAM_WORLD are numbered 0 to 1
#include <shmem.h>

#include "check.h"

int main(void) {
    start_shmem(2);
    passed();
    static int value;
    if (rank == 1) shmem_int_broadcast(SHMEM_TEAM_WORLD, &value, &value, 1, 2);
    shmem_barrier_all();
    fail(__LINE__, "the mistake went unnoticed");
}
