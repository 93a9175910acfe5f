// Below MPI_THREAD_SERIALIZED, a pool's idle thread cannot end the wait.
// area: diagnose
// ranks: singleton 2
// exit: 1
// stderr: (?s)deadlock.*MPI_Recv from any source, tag 0
#include <mpi.h>
#include <pthread.h>
#include "check.h"

static void *idle(void *unused) {
    pause();
    return unused;
}

int main(void) {
    pthread_t thread;
    int value;
    OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &value));
    join(WORLD, 0);
    OK(pthread_create(&thread, NULL, idle, NULL));
    passed();
    OK(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(!"a receive with no send returned");
}
