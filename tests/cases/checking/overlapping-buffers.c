// Receives overlap each other, a send, and themselves.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: receive buffers overlap\n  MPI_Irecv.* receives into .*\n  which MPI_Irecv.* still receives into
// stderr: rank 0 .*\n  MPI_Bcast.* sends from .*\n  which MPI_Irecv
// stderr: rank 1 .*\n  MPI_Bcast.* receives into 
// stderr: MPI_Sendrecv.* both sends from and receives into
// stderr: MPI_Gatherv.* receives into .* twice
#include <mpi.h>
#include "check.h"

int main(void) {
    int data[4] = {0}, room[8];
    MPI_Request requests[2];
    start(2);
    int other = 1 - rank;
    OK(MPI_Irecv(room, 4, MPI_INT, other, 0, WORLD, &requests[0]));
    OK(MPI_Irecv(room + 3, 4, MPI_INT, other, 0, WORLD, &requests[1]));
    OK(MPI_Bcast(room + 6, 1, MPI_INT, 0, WORLD));
    for (int i = 0; i < 2; i++) OK(MPI_Send(data, 4, MPI_INT, other, 0, WORLD));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    OK(MPI_Sendrecv(data, 2, MPI_INT, other, 0, data + 1, 2, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Gatherv(data, 2, MPI_INT, room, (int[]){2, 2}, (int[]){0, 1}, MPI_INT, 0, WORLD));
    return finish();
}
