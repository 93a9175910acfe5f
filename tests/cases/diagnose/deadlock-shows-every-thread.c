// Both threads of every rank are blocked. A process without mpiexec reports that too.
// area: diagnose
// ranks: singleton 2
// exit: 1
// stderr: ^(tutti|mpiexec): deadlock
// stderr: MPI_Recv from 0, tag 1 +at receive \(deadlock-shows-every-thread\.c:\d+\)\n +MPI_Recv from 0, tag 2
#include <mpi.h>
#include <pthread.h>
#include "check.h"

static void *receive(void *tag) {
    int value;
    OK(MPI_Recv(&value, 1, MPI_INT, 0, *(int *)tag, WORLD, MPI_STATUS_IGNORE));
    CHECK(!"a receive with no send returned");
}

int main(void) {
    pthread_t thread;
    start_threaded(0);
    passed();
    OK(pthread_create(&thread, NULL, receive, &(int){2}));
    receive(&(int){1});
}
