// A long wait leaves the core alone, and ends after a store through shmem_ptr or a put whose origin makes no more calls.
// area: shmem
// ranks: 2
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// valgrind: never, it measures processor time
#include <shmem.h>
#include <time.h>
#include "check.h"

static long flag, answer;

int main(void) {
    start_shmem(2);
    if (rank == 0) {
        long *theirs = shmem_ptr(&flag, 1), one = 1;
        usleep(800000);
        if (theirs) __atomic_store_n(theirs, 1, __ATOMIC_RELEASE);
        else shmem_long_put_nbi(&flag, &one, 1, 1);
        while (!__atomic_load_n(&answer, __ATOMIC_ACQUIRE)) usleep(1000);
        shmem_quiet();
    } else {
        clock_t before = clock();
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        CHECK(clock() - before < CLOCKS_PER_SEC * 4 / 10);
        shmem_long_p(&answer, 1, 0);
    }
    return finish_shmem();
}
