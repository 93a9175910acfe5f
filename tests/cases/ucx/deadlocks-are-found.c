// The counts of packets in flight agree after packets over TCP and UCX, and after a rendezvous.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 2
// flags: --mca pretend_nodes 2 --mca pml ucx
// exit: nonzero
// within: 20
// stderr: deadlock
#include <mpi.h>
#include "ucx.h"

enum { LARGE = 100000 };

int main(void) {
    start(2);
    get_acquainted(WORLD);
    int *data = pattern(LARGE, 0);
    OK(MPI_Bcast(data, LARGE, MPI_INT, 0, WORLD));
    passed();
    OK(MPI_Ssend(data, LARGE, MPI_INT, !rank, 0, WORLD));
    CHECK(!"the send has returned");
}
