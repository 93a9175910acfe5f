// Whichever step fails, the job goes on over TCP or ends with an error that names the cause.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 2
// flags: --mca pretend_nodes 2 --mca pml ucx
// faults: loading UCX; making a UCX context; making a UCX worker; starting a thread; making a UCX endpoint
#include <mpi.h>
#include "ucx.h"

enum { LARGE = 50000 };

int main(void) {
    start(2);
    int *sent = pattern(LARGE, rank), *received = pattern(LARGE, 9);
    OK(MPI_Sendrecv(sent, LARGE, MPI_INT, !rank, 0, received, LARGE, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(is_pattern(received, LARGE, !rank));
    return finish();
}
