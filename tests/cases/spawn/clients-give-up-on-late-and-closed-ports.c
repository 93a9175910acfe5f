// A client's timeout and a port's closing end a connect while the port's owner makes no call, on any node.
// area: spawn
// ranks: 2
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "family.h"

static char late[MPI_MAX_PORT_NAME], closing[MPI_MAX_PORT_NAME];

// Files keep the ranks in step without MPI.
static void announce(const char *step) { OK(fclose(fopen(step, "w"))); }

static void await(const char *step) {
    while (unlink(step) != 0) usleep(1000);
}

static void refused(const char *port, MPI_Info info, int error_class, const char *cause) {
    MPI_Comm other;
    char text[MPI_MAX_ERROR_STRING];
    int code = MPI_Comm_connect(port, info, 0, SELF, &other), len;
    OK(MPI_Error_string(code, text, &len));
    CHECK(class_of(code) == error_class && strstr(text, cause) && other == MPI_COMM_NULL);
}

int main(void) {
    MPI_Comm other;
    start(2);
    OK(MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN));
    if (rank == 0) {
        OK(MPI_Open_port(MPI_INFO_NULL, late));
        OK(MPI_Open_port(MPI_INFO_NULL, closing));
    }
    OK(MPI_Bcast(late, sizeof late, MPI_CHAR, 0, WORLD));
    OK(MPI_Bcast(closing, sizeof closing, MPI_CHAR, 0, WORLD));
    OK(MPI_Barrier(WORLD));
    if (rank == 0) {
        await("timed-out");
        usleep(100000);
        OK(MPI_Close_port(closing));
        await("turned-away");
        // The knocks of the clients that have given up come first.
        OK(MPI_Comm_accept(late, MPI_INFO_NULL, 0, SELF, &other));
        OK(MPI_Close_port(late));
        await("turned-away-again");
    } else {
        refused(late, info_of("timeout", "soon"), MPI_ERR_INFO_VALUE, "timeout");
        refused(late, info_of("timeout", "0"), MPI_ERR_PORT, "timeout");
        double before = MPI_Wtime();
        refused(late, info_of("timeout", "0.2"), MPI_ERR_PORT, "within the 0.2 s");
        CHECK(MPI_Wtime() - before >= 0.2);
        announce("timed-out");
        refused(closing, MPI_INFO_NULL, MPI_ERR_PORT, "closed");
        announce("turned-away");
        OK(MPI_Comm_connect(late, info_of("timeout", "50"), 0, SELF, &other));
        refused(late, MPI_INFO_NULL, MPI_ERR_PORT, "closed");
        announce("turned-away-again");
    }
    meet(other, rank, 2);
    return finish();
}
