// Rank 1 does not use UCX. The others use it with each other.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 3
// flags: --mca pretend_nodes 3 --mca pml_base_verbose 1
// stderr: rank 0 sends to rank 2 through UCX
#include <mpi.h>
#include "ucx.h"

enum { LARGE = 100000 };

int main(void) {
    setenv("TUTTI_PML", atoi(getenv("TUTTI_LAUNCHER_RANK")) == 1 ? "^ucx" : "ucx", 1);
    start(3);
    CHECK(has_loaded_ucx() == (rank != 1));
    get_acquainted(WORLD);
    int *data = pattern(LARGE, rank);
    OK(MPI_Sendrecv_replace(data, LARGE, MPI_INT, (rank + 1) % 3, 0, (rank + 2) % 3, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(is_pattern(data, LARGE, (rank + 2) % 3));
    return finish();
}
