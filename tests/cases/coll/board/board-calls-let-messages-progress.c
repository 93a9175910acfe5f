// A rank that only makes collective calls in which it never waits still moves its messages along.
// area: coll
// ranks: 2
// valgrind: never, it makes too many calls
// flags: --mca shm_single_copy 0 --mca coll_xhc_priority 100
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Request request;
    int value = 7, is_done = 0;
    start(2);
    exercise(WORLD);
    // The synchronous send ends only once rank 1 has matched it.
    if (rank == 1) OK(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request));
    OK(MPI_Barrier(WORLD));
    if (rank == 0) OK(MPI_Issend(&value, 1, MPI_INT, 1, 0, WORLD, &request));
    for (int calls = 0; !is_done; calls++) {
        CHECK(calls < 5000);
        if (rank == 0) OK(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
        if (rank == 1) usleep(1);
        OK(MPI_Bcast(&is_done, 1, MPI_INT, 0, WORLD));
    }
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return finish();
}
