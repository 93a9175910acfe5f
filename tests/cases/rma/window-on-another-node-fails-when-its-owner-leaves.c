// Rank 2 leaves with a window open and a lock held. Every call that needs it fails, on all others, and none hangs.
// area: rma
// ranks: 3
// simulated: 3
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// within: 30
#include <mpi.h>
#include "check.h"

int main(void) {
    enum { COUNT = 1 << 20 };
    static int cells[COUNT], mine[COUNT];
    MPI_Session session;
    MPI_Win win;
    MPI_Comm comm = open_session(&session, "leaving", 3);
    OK(MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, comm, &win));
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    if (rank == 2) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    OK(MPI_Barrier(comm));
    if (rank != 2) {
        CHECK(class_of(MPI_Win_fence(0, win)) == MPI_ERR_PROC_ABORTED);
        CHECK(MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win) != MPI_SUCCESS);
        CHECK(MPI_Win_lock_all(0, win) != MPI_SUCCESS);
        OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, win));
        OK(MPI_Put(mine, COUNT, MPI_INT, 2, 0, COUNT, MPI_INT, win));
        CHECK(MPI_Win_flush(2, win) != MPI_SUCCESS);
        // The window's lock and memory on the others are still there, and finalizing gives up this get.
        if (rank == 1) {
            MPI_Win_unlock_all(win);
            OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
            OK(MPI_Get(mine, COUNT, MPI_INT, 0, 0, COUNT, MPI_INT, win));
        }
        OK(MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, 0, NULL, 0, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE));
    }
    OK(MPI_Session_finalize(&session));
    return passed();
}
