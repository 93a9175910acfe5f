// Throws two dice on every PE and counts the sums in one table, which is spread over all PEs.
//
//     oshcc -O2 examples/histogram.c -o histogram && oshrun -n 4 ./histogram
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

enum { SUMS = 13, THROWS = 36000 };

// A global is symmetric: each PE has one, and any PE can reach any other's. PE `sum % pes` keeps the count of `sum`.
static long counts[SUMS];

int main(void) {
    shmem_init();
    int me = shmem_my_pe(), pes = shmem_n_pes();

    srand(me + 1);
    for (int i = 0; i < THROWS; i++) {
        int sum = 2 + rand() % 6 + rand() % 6;
        shmem_atomic_inc(&counts[sum], sum % pes);
    }
    shmem_barrier_all();

    long total = 0;
    for (int sum = 2; me == 0 && sum < SUMS; sum++) {
        long count = shmem_g(&counts[sum], sum % pes);
        printf("%2d %8ld\n", sum, count);
        total += count;
    }
    shmem_finalize();
    return me == 0 && total != (long)THROWS * pes;
}
