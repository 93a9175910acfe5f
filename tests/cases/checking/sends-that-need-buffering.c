// Two ranks send before they receive, which works only while their messages are small. A third is a bystander.
// area: checking
// ranks: 3
// flags: --check
// exit: 1
// stderr: deadlock on MPI_COMM_WORLD: rank 0 waits for rank 1, which waits for rank 0
// stderr: MPI_Send to 1, tag 5, 4 bytes
// stderr: MPI_Barrier, which ranks 0-1 have not entered
// stderr: --check makes MPI_Send wait for the receive.* relies on buffering
#include <mpi.h>
#include "check.h"

int main(void) {
    int got;
    start(3);
    passed();
    if (rank < 2) {
        OK(MPI_Send(&rank, 1, MPI_INT, 1 - rank, 5, WORLD));
        OK(MPI_Recv(&got, 1, MPI_INT, 1 - rank, 5, WORLD, MPI_STATUS_IGNORE));
    }
    OK(MPI_Barrier(WORLD));
    return MPI_Finalize();
}
