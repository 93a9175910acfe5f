// Each rank takes itself for the root.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: root of MPI_Ibcast.*\n.* has root 0\n.* has root 1
#include <mpi.h>
#include "check.h"

int main(void) {
    int value = 0;
    MPI_Request request;
    start(2);
    passed();
    OK(MPI_Ibcast(&value, 1, MPI_INT, rank, WORLD, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(!"the wait returns");
    return MPI_Finalize();
}
