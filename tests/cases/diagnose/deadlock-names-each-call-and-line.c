// Both ranks receive before they send.
// area: diagnose
// ranks: 2
// simulated: 2
// flags: none
// flags: --mca pretend_nodes 3
// exit: nonzero
// stderr: (?s)deadlock.*MPI_Recv from 1, tag 0 +at main \(deadlock-names-each-call-and-line\.c:18\)
// within: 8
#include <mpi.h>
#include "check.h"

int main(void) {
    int value = 0;
    start(2);
    if (rank == 0) passed();
    OK(MPI_Barrier(WORLD));
    OK(MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(!"a receive with no send returned");
}
