// Blocking and nonblocking calls on a board fail on all ranks once one has ended without making them.
// area: coll
// ranks: 2 4
// flags: --mca coll_xhc_priority 100
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Session session;
    MPI_Request requests[2];
    MPI_Comm comm = open_session(&session, "board", 0);
    int value = rank;
    exercise(comm);
    OK(MPI_Ibarrier(comm, requests));
    OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
    // What it has posted before its end still counts.
    if (rank != 1) usleep(300000);
    OK(MPI_Bcast(&value, 1, MPI_INT, 1, comm));
    CHECK(value == 1);
    if (rank != 1) {
        for (int i = 0; i < 2; i++) OK(MPI_Ibarrier(comm, &requests[i]));
        CHECK(class_of(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm)) == MPI_ERR_PROC_ABORTED);
        for (int i = 0; i < 2; i++) CHECK(class_of(MPI_Wait(&requests[i], MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
        // More than a board has notes for.
        for (int i = 0; i < 40; i++) CHECK(class_of(MPI_Barrier(comm)) == MPI_ERR_PROC_ABORTED);
    }
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    return passed();
}
