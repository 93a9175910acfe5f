// An empty file hides the library, if there is one.
// area: ucx
// ranks: 2
// flags: --mca pretend_nodes 2 --mca pml ucx -x LD_LIBRARY_PATH=.
// exit: nonzero
// stderr: MPI_Init failed.*\n.*pml=ucx.*libucp.so.0.*\n.*apt install libucx0
#include <mpi.h>
#include "check.h"

int main(void) {
    CHECK(fclose(fopen("libucp.so.0", "w")) == 0);
    size = 2;
    passed();
    start(2);
    CHECK(!"MPI has started");
}
