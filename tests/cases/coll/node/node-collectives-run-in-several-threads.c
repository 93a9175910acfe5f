// Threads run collectives of all kinds and forms at once, each on its own communicator.
// area: coll
// ranks: 3
// compile: -O2
// valgrind: never, the data is large
// flags: --mca coll_xhc_priority 100 --mca coll_acoll_priority 100
// flags: --mca coll_xhc_priority 100 --mca coll_acoll_priority 100 --mca pretend_topology "l3:2 core:2"
#include <mpi.h>
#include <pthread.h>
#include "check.h"
#include "collective_trials.h"

enum { THREADS = 3 };

static MPI_Comm comms[THREADS];

static void *work(void *comm) {
    int thread = (MPI_Comm *)comm - comms;
    for (int serial = 0; serial < OPERATIONS * 9; serial++) {
        struct trial t = {.comm = comms[thread], .operation = (serial + 5 * thread) % OPERATIONS};
        t.bytes = (int[]){8, 3000, 90000}[serial / OPERATIONS % 3], t.form = serial / OPERATIONS / 3;
        t.style = noise[serial + thread] % STYLES, t.root = serial % size;
        begin(&t, serial + thread), await(&t), discard(&t);
        if (serial % 5 == 0) OK(MPI_Barrier(t.comm));
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    start_threaded(0);
    prepare_trials();
    for (int i = 0; i < THREADS; i++) OK(MPI_Comm_dup(WORLD, &comms[i]));
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, work, &comms[i]));
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL) || MPI_Comm_free(&comms[i]));
    end_trials();
    return finish();
}
