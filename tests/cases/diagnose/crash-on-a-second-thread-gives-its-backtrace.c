// A thread that never called MPI aborts.
// area: diagnose
// ranks: 2
// exit: 134
// stderr: (?s)rank 1 \(\S+, pid \d+\) was killed by SIGABRT.*from give_up \(crash-\S+\.c:\d+\)
#include <mpi.h>
#include <pthread.h>
#include "check.h"
#include "crash.h"

static void *give_up(void *unused) {
    abort();
}

int main(void) {
    pthread_t thread;
    start_unguarded();
    if (rank == 1) {
        OK(pthread_create(&thread, NULL, give_up, NULL));
        OK(pthread_join(thread, NULL));
    }
    return MPI_Finalize();
}
