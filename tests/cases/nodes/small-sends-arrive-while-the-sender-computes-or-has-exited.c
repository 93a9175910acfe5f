// Neither the first message to another node nor the end of a burst needs another call of its sender's. A sender that
// exits with unread input loses nothing, and a receive beyond its last message names its rank and host.
// area: nodes
// ranks: 2
// flags: --mca pretend_nodes 2
#include <fcntl.h>
#include <mpi.h>
#include "check.h"

enum { BURST = 300 };

static void sign(const char *name) { CHECK(close(creat(name, 0600)) == 0); }

static void await_sign(const char *name) {
    while (unlink(name) != 0) usleep(1000);
}

static void burst(MPI_Comm comm, int count) {
    for (int i = 0, value; i < count; i++) {
        if (rank == 0) OK(MPI_Send(&i, 1, MPI_INT, 1, 0, comm));
        else OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
        CHECK(rank == 0 || value == i);
    }
}

int main(void) {
    MPI_Session session;
    char text[MPI_MAX_ERROR_STRING];
    int len;
    MPI_Comm comm = open_session(&session, "nodes", 2);
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    for (int count = 1; count <= BURST; count += BURST - 1) {
        burst(comm, count);
        rank == 0 ? await_sign("received") : sign("received");
    }
    if (rank == 0) {
        await_sign("sent");
        burst(comm, BURST);
        OK(MPI_Session_finalize(&session));
        sign("finalized");
        return passed();
    }
    for (int i = 0; i < 2; i++) OK(MPI_Send(NULL, 0, MPI_INT, 0, 1, comm));
    sign("sent");
    await_sign("finalized");
    usleep(100000);
    burst(comm, BURST);
    int code = MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    OK(MPI_Error_string(code, text, &len));
    CHECK(class_of(code) == MPI_ERR_PROC_ABORTED);
    CHECK(strstr(text, "Rank 0 of MPI_COMM_WORLD has ended") && strstr(text, "Its host is "));
    OK(MPI_Session_finalize(&session));
    return passed();
}
