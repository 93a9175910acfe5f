// An exit handler that finalizes does nothing in a forked child, and costs one warning in a rank that has finalized.
// area: lifecycle
// ranks: 2
// stderr: warning: MPI_Finalize failed with MPI_ERR_OTHER\n  MPI_Finalize has already been called
#include <mpi.h>
#include "check.h"
#include <sys/wait.h>

static void finalize(void) { OK(MPI_Finalize()); }

int main(void) {
    int status, parent;
    start(2);
    atexit(finalize);
    pid_t child = fork();
    if (child == 0) {
        OK(MPI_Comm_rank(WORLD, &parent));
        exit(parent != rank);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    exercise(WORLD);
    return finish();
}
