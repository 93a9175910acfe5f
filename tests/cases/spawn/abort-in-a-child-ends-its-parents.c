// A child's abort ends the parents, also one that has no mpiexec and makes no call, and gives the status.
// area: spawn
// ranks: singleton 2
// exit: 42
// stderr: spawned job 2 \(".*"\): rank 1 aborted the job with code 42
#include <mpi.h>
#include "family.h"

int main(int argc, char **argv) {
    start(0);
    MPI_Comm other = argc > 1 ? parent() : spawn(argv[0], "child", 2, WORLD);
    if (argc == 1) passed();
    OK(MPI_Barrier(other));
    if (argc > 1 && rank == 1) MPI_Abort(WORLD, 42);
    for (;;) pause();
}
