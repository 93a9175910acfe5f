// The mismatch shows when the request is made.
// area: checking
// ranks: 3
// flags: --check
// exit: 1
// stderr: operation of MPI_Allreduce_init.*\n.* has MPI_SUM\n.* has MPI_MIN
#include <mpi.h>
#include "check.h"

int main(void) {
    int result;
    MPI_Request request;
    start(3);
    passed();
    OK(MPI_Allreduce_init(&rank, &result, 1, MPI_INT, rank ? MPI_MIN : MPI_SUM, WORLD, MPI_INFO_NULL, &request));
    return MPI_Finalize();
}
