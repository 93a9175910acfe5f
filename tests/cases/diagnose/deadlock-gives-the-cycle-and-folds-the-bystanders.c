// Two ranks send large messages to each other first, while the rest wait in a barrier.
// area: diagnose
// ranks: 64
// exit: 1
// stderr: ^mpiexec: deadlock on MPI_COMM_WORLD: rank 0 waits for rank 1, which waits for rank 0\n
// stderr: \n  rank 0 +MPI_Send to 1, tag 5, 1 MiB +at exchange \(deadlock-\S+\.c:\d+\)\n  rank 1 +MPI_Send to 0,
// stderr: \n  ranks 2-63  MPI_Barrier, which ranks 0-1 have not entered +at main
// stderr: A send above shm_eager_limit \(32 KiB\) waits for its receive
#include <mpi.h>
#include "check.h"

static char halo[1 << 20];

static void exchange(void) {
    OK(MPI_Send(halo, sizeof halo, MPI_CHAR, 1 - rank, 5, WORLD));
}

int main(void) {
    start(64);
    passed();
    if (rank < 2) exchange();
    OK(MPI_Barrier(WORLD));
    CHECK(!"the barrier ended");
}
