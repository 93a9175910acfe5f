// A name is known on all nodes and to spawned jobs, until its publisher unpublishes it, finalizes or ends.
// area: spawn
// ranks: 2
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "family.h"

static char port[MPI_MAX_PORT_NAME], found[MPI_MAX_PORT_NAME];

// Other runs on this machine must not take the name.
static const char *named(const char *what) {
    static char name[200];
    snprintf(name, sizeof name, "%s of %s", what, getenv("RUN"));
    return name;
}

static int look_up(const char *what) { return class_of(MPI_Lookup_name(named(what), MPI_INFO_NULL, found)); }

static int child(void) {
    MPI_Comm other = parent();
    CHECK(look_up("solver") == MPI_SUCCESS);
    OK(MPI_Publish_name(named("child"), MPI_INFO_NULL, "left behind"));
    OK(MPI_Barrier(other));
    OK(MPI_Barrier(other));
    OK(MPI_Comm_disconnect(&other));
    return MPI_Finalize();
}

int main(int argc, char **argv) {
    MPI_Comm other;
    start(0);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN));
    if (is_role(argc, argv, "child")) return child();
    char run[100];
    snprintf(run, sizeof run, "%d %ld", getpid(), (long)(MPI_Wtime() * 1e6));
    OK(MPI_Bcast(run, sizeof run, MPI_CHAR, 0, WORLD));
    OK(setenv("RUN", run, 1));

    if (rank == 1) {
        OK(MPI_Open_port(MPI_INFO_NULL, port));
        OK(MPI_Publish_name(named("solver"), MPI_INFO_NULL, port));
    }
    OK(MPI_Barrier(WORLD));
    if (rank == 0) {
        CHECK(look_up("solver") == MPI_SUCCESS);
        CHECK(class_of(MPI_Publish_name(named("solver"), MPI_INFO_NULL, "mine")) == MPI_ERR_SERVICE);
        CHECK(class_of(MPI_Unpublish_name(named("solver"), MPI_INFO_NULL, found)) == MPI_ERR_SERVICE);
        OK(MPI_Comm_connect(found, MPI_INFO_NULL, 0, SELF, &other));
    } else {
        OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &other));
    }
    meet(other, rank, 2);

    other = spawn(argv[0], "child", 1, WORLD);
    OK(MPI_Barrier(other));
    CHECK(look_up("child") == MPI_SUCCESS && strcmp(found, "left behind") == 0);
    OK(MPI_Barrier(other));
    OK(MPI_Comm_disconnect(&other));
    while (look_up("child") != MPI_ERR_NAME) usleep(1000);

    if (rank == 1) OK(MPI_Unpublish_name(named("solver"), MPI_INFO_NULL, port));
    OK(MPI_Barrier(WORLD));
    CHECK(look_up("solver") == MPI_ERR_NAME);
    return finish();
}
