// A nonblocking send, a persistent one and a collective each have their data changed.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: send buffer was changed.*\n.* MPI_Isend.*\n.* by MPI_Wait
// stderr: MPI_Send_init.*\n.* by MPI_Testall
// stderr: rank 1 .*send buffer was changed.*\n.* MPI_Iallreduce
#include <mpi.h>
#include "check.h"

int main(void) {
    int data[5000] = {0}, got[5000];
    MPI_Request request;
    start(2);
    if (rank == 0) {
        OK(MPI_Isend(data, 5000, MPI_INT, 1, 0, WORLD, &request));
        data[4999]++;
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        OK(MPI_Send_init(data, 1, MPI_INT, 1, 0, WORLD, &request));
        OK(MPI_Start(&request));
        data[0]++;
        for (int is_done = 0; !is_done;) OK(MPI_Testall(1, &request, &is_done, MPI_STATUSES_IGNORE));
        OK(MPI_Request_free(&request));
    }
    for (int i = 0; i < 2 * rank; i++) OK(MPI_Recv(got, 5000, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Iallreduce(data, got, 1, MPI_INT, MPI_SUM, WORLD, &request));
    data[0] += rank;
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return finish();
}
