// A wait for a living job is no deadlock. Once that job has ended, it can be.
// area: spawn
// ranks: 1
// flags: none
// flags: --mca pretend_nodes 3
// exit: 1
// stderr: spawned job 2 .*deadlock
#include <mpi.h>
#include "family.h"

int main(int argc, char **argv) {
    start(0);
    MPI_Comm other = argc > 1 ? parent() : spawn(argv[0], "child", 2, WORLD);
    if (argc == 1) usleep(800000);
    OK(MPI_Comm_disconnect(&other));
    if (argc == 1) return finish();
    return MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}
