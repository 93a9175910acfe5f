// With detection off, a deadlock lasts until the timeout.
// area: diagnose
// ranks: 2
// flags: --timeout 2 --mca deadlock_detection false
// exit: 124
// stderr: ^mpiexec: timeout: .*\n  rank 0  MPI_Ssend to 1, tag 6, 4 bytes on MPI_COMM_WORLD +at main \(timeout-
#include <mpi.h>
#include "check.h"

int main(void) {
    start(2);
    passed();
    OK(MPI_Ssend(&rank, 1, MPI_INT, 1 - rank, 6, WORLD));
    CHECK(!"a synchronous send with no receive returned");
}
