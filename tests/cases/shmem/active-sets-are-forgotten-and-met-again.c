// PEs in the middle are in more active sets than they keep, and those at the ends are not. All still meet.
// area: shmem
// ranks: 9
// flags: none
// flags: --mca pretend_nodes 2
#include <shmem.h>

#include "check.h"

static long psync[SHMEM_REDUCE_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1], value, sum;

int main(void) {
    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) psync[i] = SHMEM_SYNC_VALUE;
    start_shmem(0);
    for (int round = 0; round < 3; round++)
        for (int first = 0; first <= rank; first++)
            for (int last = rank; last < size; last++) {
                int n = last - first + 1;
                value = rank + 100 * round;
                shmem_long_sum_to_all(&sum, &value, 1, first, 0, n, work, psync);
                CHECK(sum == n * (first + last) / 2 + 100 * round * n);
            }
    return finish_shmem();
}
