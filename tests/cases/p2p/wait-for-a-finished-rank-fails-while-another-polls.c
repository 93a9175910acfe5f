// Rank 1 learns that rank 0 has ended, although rank 2 polls all the while.
// area: p2p
// ranks: 3
// simulated: 3
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Session session;
    MPI_Comm comm = open_session(&session, "polls", 3);
    int found = 0;
    if (rank == 1) {
        CHECK(class_of(MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
        OK(MPI_Send(NULL, 0, MPI_INT, 2, 0, comm));
    } else if (rank == 2) {
        while (!found) OK(MPI_Iprobe(1, 0, comm, &found, MPI_STATUS_IGNORE));
        OK(MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE));
    }
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    return passed();
}
