// One rank starts a reduction before a barrier and the others after it.
// area: core
// ranks: 2 3
#include <mpi.h>
#include "check.h"

int main(void) {
    int one = 1, sum = 0;
    MPI_Request request;
    start(0);
    if (rank != 0) OK(MPI_Barrier(WORLD));
    OK(MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request));
    if (rank == 0) OK(MPI_Barrier(WORLD));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(sum == size);
    return finish();
}
