// Whichever step of a spawn or of publishing fails, the job ends with an error that names it.
// area: spawn
// ranks: singleton 2
// faults: asking for processes; starting a thread; listening on a socket; waiting for connected jobs
#include <mpi.h>
#include "family.h"

int main(int argc, char **argv) {
    char port[MPI_MAX_PORT_NAME], found[MPI_MAX_PORT_NAME];
    start(0);
    if (argc > 1) return MPI_Finalize();
    if (rank == 0) {
        OK(MPI_Open_port(MPI_INFO_NULL, port));
        OK(MPI_Publish_name(port, MPI_INFO_NULL, port));
        OK(MPI_Lookup_name(port, MPI_INFO_NULL, found));
        CHECK(strcmp(port, found) == 0);
    }
    unsetenv("TUTTI_FAULT_STEP");
    spawn(argv[0], "child", 1, WORLD);
    return finish();
}
