// Nobody receives a send whose request was freed, nor a buffered one.
// area: diagnose
// ranks: 3
// flags: none
// flags: --mca pretend_nodes 2
// exit: 1
// stderr: rank 0 +MPI_Finalize for a send to 2, tag 8, 1 MiB
// stderr: rank 1 +MPI_Finalize for a send to 2, tag 9, 1 MiB
// stderr: MPI_Finalize waits until buffered sends, and sends whose requests were freed, have been received
#include <mpi.h>
#include "check.h"

static char data[1 << 20], room[2 << 20];

int main(void) {
    MPI_Request request;
    start(3);
    if (rank == 0) {
        OK(MPI_Isend(data, sizeof data, MPI_CHAR, 2, 8, WORLD, &request));
        OK(MPI_Request_free(&request));
    } else if (rank == 1) {
        OK(MPI_Buffer_attach(room, sizeof room));
        OK(MPI_Bsend(data, sizeof data, MPI_CHAR, 2, 9, WORLD));
    }
    passed();
    return MPI_Finalize();
}
