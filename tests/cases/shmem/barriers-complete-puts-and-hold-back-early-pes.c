// No PE leaves a barrier before all have entered it and their puts have arrived, also if the others have gone to sleep.
// area: shmem
// ranks: 1 2 5
// flags: none
// flags: --mca osc message
// flags: --mca wait_spin_microseconds 0
#include <shmem.h>

#include "check.h"

static long psync[SHMEM_BARRIER_SYNC_SIZE], inbox[2], value, sum;

int main(void) {
    for (int i = 0; i < SHMEM_BARRIER_SYNC_SIZE; i++) psync[i] = SHMEM_SYNC_VALUE;
    start_shmem(0);
    for (long round = 1; round <= 300; round++) {
        if (round % 50 == rank) usleep(3000);
        shmem_long_put_nbi(&inbox[round % 2], &round, 1, (rank + 1) % size);
        if (round % 3 == 0) shmem_barrier_all();
        else if (round % 3 == 1) shmem_barrier(0, 0, size, psync);
        else shmem_quiet(), shmem_sync_all();
        CHECK(inbox[round % 2] == round);
        value = round + rank;
        if (round % 5) continue;
        OK(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &value, 1));
        CHECK(sum == round * size + size * (size - 1) / 2);
    }
    return finish_shmem();
}
