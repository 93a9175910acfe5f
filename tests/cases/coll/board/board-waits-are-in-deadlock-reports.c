// A wait on a board is reported like one for a message, also when a request waits for its turn behind another.
// area: diagnose
// ranks: 3
// exit: 1
// flags: --mca coll_xhc_priority 100
// stderr: ranks 0,2 +MPI_Allreduce, which rank 1 has not entered
// stderr: rank 1 +MPI_Wait for MPI_Ibcast
// stderr: rank 0 waits for rank 1, which waits for rank 0
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Request requests[2];
    int value = 0;
    start(3);
    exercise(WORLD);
    OK(MPI_Ibarrier(WORLD, requests));
    OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
    passed();
    if (rank == 1) {
        OK(MPI_Ibarrier(WORLD, &requests[0]));
        OK(MPI_Ibcast(&value, 1, MPI_INT, 1, WORLD, &requests[1]));
        OK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    } else {
        OK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD));
    }
    CHECK(!"a collective ended without all ranks");
}
