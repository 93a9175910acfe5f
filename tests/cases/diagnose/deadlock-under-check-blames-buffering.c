// Small sends that cross work only because they are buffered. The report shows none of what --check adds to them.
// area: diagnose
// ranks: 4
// flags: --check
// exit: 1
// stderr: deadlock on MPI_COMM_WORLD: rank 0 waits for rank 1, which waits for rank 0
// stderr: rank 0 +MPI_Send to 1, tag 2, 4 bytes +at main
// stderr: rank 1 +MPI_Wait for MPI_Isend to 0, tag 2, 4 bytes +at main
// stderr: rank 2 +MPI_Barrier, which ranks 0-1 have not entered
// stderr: rank 3 +MPI_Wait for MPI_Ibarrier, which ranks 0-1 have not entered
// stderr: --check makes MPI_Send wait for the receive
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Request request;
    start(4);
    passed();
    if (rank == 0) OK(MPI_Send(&rank, 1, MPI_INT, 1, 2, WORLD));
    if (rank == 1) OK(MPI_Isend(&rank, 1, MPI_INT, 0, 2, WORLD, &request));
    if (rank == 2) OK(MPI_Barrier(WORLD));
    if (rank == 3) OK(MPI_Ibarrier(WORLD, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(!"a call with no partner ended");
}
