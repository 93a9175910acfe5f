// The message has one tag and the receive another; the sender is already in finalize.
// area: diagnose
// ranks: 2
// exit: nonzero
// stderr: (?s)deadlock.*Rank 1 has a message from rank 0 waiting with tag 4711, but it asks for tag 4712
// within: 8
#include <mpi.h>
#include "check.h"

int main(void) {
    int value = 0;
    start(2);
    if (rank == 0) passed();
    OK(MPI_Barrier(WORLD));
    if (rank == 0) {
        OK(MPI_Send(&value, 1, MPI_INT, 1, 4711, WORLD));
        return MPI_Finalize();
    }
    OK(MPI_Recv(&value, 1, MPI_INT, 0, 4712, WORLD, MPI_STATUS_IGNORE));
    CHECK(!"a receive matched another tag");
}
