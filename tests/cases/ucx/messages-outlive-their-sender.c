// A rank sends, finalizes in an exit handler or before, and ends, all while its receiver makes no call. Then what needs
// that rank fails, and nothing hangs.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 3
// flags: --mca pretend_nodes 3 --mca pml ucx
// within: 20
// stderr: ^$
#include <mpi.h>
#include "ucx.h"

enum { MESSAGES = 50, SMALL = 3000, LARGE = 1 << 20 };
static MPI_Session session;
static MPI_Comm comm;

// Unlike MPI_Finalize, this waits for no other rank.
static int leave(void) {
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    return passed();
}

static void leave_late(void) {
    if (rank == 2) leave();
}

int main(void) {
    atexit(leave_late);
    comm = open_session(&session, "all", 3);
    get_acquainted(comm);
    int pid = getpid(), pids[3], *data = pattern(LARGE, 1);
    OK(MPI_Gather(&pid, 1, MPI_INT, pids, 1, MPI_INT, 0, comm));
    if (rank > 0) {
        for (int i = 0; i < MESSAGES; i++) OK(MPI_Send(data + i, SMALL, MPI_INT, 0, 1, comm));
        return rank == 1 ? leave() : 0;
    }
    while (kill(pids[1], 0) == 0 || kill(pids[2], 0) == 0) usleep(1000);
    for (int from = 1; from < 3; from++) {
        for (int i = 0; i < MESSAGES; i++) {
            OK(MPI_Recv(data, SMALL, MPI_INT, from, 1, comm, MPI_STATUS_IGNORE));
            CHECK(is_pattern(data, SMALL, 1 + 7 * i));
        }
    }
    CHECK(class_of(MPI_Send(data, LARGE, MPI_INT, 1, 1, comm)) == MPI_ERR_PROC_ABORTED);
    CHECK(class_of(MPI_Recv(data, LARGE, MPI_INT, 2, 1, comm, MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
    return leave();
}
