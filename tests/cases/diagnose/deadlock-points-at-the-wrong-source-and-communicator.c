// One message comes on another communicator than its probe names, and one from another rank.
// area: diagnose
// ranks: 3
// exit: 1
// stderr: rank 1 +MPI_Probe from 0, tag 4
// stderr: Rank 1 has a message from rank 0 waiting with tag 4 on "copy", but it receives on MPI_COMM_WORLD
// stderr: Rank 2 has a message from rank 0 waiting with tag 4, but it asks for one from rank 1
// stderr: rank 0 +MPI_Finalize, which ranks 1-2 have not entered
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Comm copy;
    int value = 0;
    start(3);
    OK(MPI_Comm_dup(WORLD, &copy));
    OK(MPI_Comm_set_name(copy, "copy"));
    passed();
    if (rank == 0) {
        OK(MPI_Send(&value, 1, MPI_INT, 1, 4, copy));
        OK(MPI_Send(&value, 1, MPI_INT, 2, 4, WORLD));
        return MPI_Finalize();
    }
    if (rank == 1) OK(MPI_Probe(0, 4, WORLD, MPI_STATUS_IGNORE));
    if (rank == 2) OK(MPI_Recv(&value, 1, MPI_INT, 1, 4, WORLD, MPI_STATUS_IGNORE));
    CHECK(!"the wrong message matched");
}
