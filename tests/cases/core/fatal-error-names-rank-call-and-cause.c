// By default an error ends the job with one message and a status that does not look like a signal.
// area: core
// ranks: 2
// simulated: 2
// exit: 1
// stderr: tutti: rank 1 \(.+, pid \d+\): MPI_Comm_rank failed with MPI_ERR_COMM\n  The communicator is MPI_COMM_NULL
#include <mpi.h>
#include "check.h"

int main(void) {
    start(2);
    if (rank == 0)
        for (;;) pause();
    passed();
    MPI_Comm_rank(MPI_COMM_NULL, &rank);
    CHECK(!"the error was not fatal");
}
