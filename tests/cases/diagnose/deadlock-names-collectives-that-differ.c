// Each rank waits for a broadcast from the other, in different calls.
// area: diagnose
// ranks: 2
// exit: 1
// stderr: rank 1 +MPI_Wait for MPI_Ibcast
// stderr: MPI_Bcast on rank 0 meets MPI_Ibcast on rank 1\. All ranks of MPI_COMM_WORLD
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Request request;
    int value = 0;
    start(2);
    passed();
    if (rank == 0) {
        OK(MPI_Bcast(&value, 1, MPI_INT, 1, WORLD));
    } else {
        OK(MPI_Ibcast(&value, 1, MPI_INT, 0, WORLD, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    CHECK(!"a broadcast with no root ended");
}
