// Whichever step fails, the job goes on over TCP or ends with an error that names the cause.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 2
// flags: --mca pretend_nodes 2 --mca pml ucx
// faults: loading UCX; making a UCX context; making a UCX worker; starting a thread; making a UCX endpoint
// faults: registering memory with UCX
#include <mpi.h>
#include "ucx.h"

enum { LARGE = 50000 };

int main(void) {
    start(2);
    int *sent = pattern(LARGE, rank), *received = pattern(LARGE, 9);
    OK(MPI_Sendrecv(sent, LARGE, MPI_INT, !rank, 0, received, LARGE, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(is_pattern(received, LARGE, !rank));
    MPI_Win win;
    OK(MPI_Win_create(received, LARGE * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win));
    OK(MPI_Win_fence(0, win));
    OK(MPI_Put(sent + 1, LARGE - 1, MPI_INT, !rank, 0, LARGE - 1, MPI_INT, win));
    OK(MPI_Win_fence(0, win));
    CHECK(is_pattern(received, LARGE - 1, !rank + 7));
    OK(MPI_Win_free(&win));
    return finish();
}
