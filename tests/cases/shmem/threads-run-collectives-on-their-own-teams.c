// Threads reduce, split and destroy at the same time, each on its own team.
// area: shmem
// ranks: 2 5
// flags: none
// flags: --mca pretend_nodes 2
// compile: -pthread
#include <pthread.h>
#include <shmem.h>

#include "check.h"

enum { THREADS = 3 };
static shmem_team_t teams[THREADS];
static long values[THREADS], sums[THREADS];

static void *work(void *argument) {
    long id = (long)argument;
    for (long round = 0; round < 40; round++) {
        shmem_team_t child;
        OK(shmem_team_split_strided(teams[id], size - 1, -1, size, NULL, 0, &child));
        values[id] = 1000 * id + round;
        OK(shmem_long_sum_reduce(round % 2 ? child : teams[id], &sums[id], &values[id], 1));
        CHECK(sums[id] == size * values[id]);
        shmem_team_destroy(child);
    }
    return NULL;
}

int main(void) {
    int provided;
    OK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided));
    join_shmem(0);
    pthread_t threads[THREADS];
    teams[0] = SHMEM_TEAM_WORLD;
    for (int i = 1; i < THREADS; i++) OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, size, NULL, 0, &teams[i]));
    for (long i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, work, (void *)i));
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
    return finish_shmem();
}
