// PEs that disagree on a count get a message and no wrong sum.
// area: shmem
// ranks: 2
// exit: nonzero
// flags: none
// flags: --mca osc message
// stderr: shmem_int_sum_reduce
// stderr: PE \d .*(contributes|sent) [48] bytes.*[48]
#include <shmem.h>

#include "check.h"

int main(void) {
    start_shmem(2);
    passed();
    static int values[2], sums[2];
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, sums, values, 1 + rank);
    shmem_barrier_all();
    fail(__LINE__, "the mistake went unnoticed");
}
