// Asking for UCC where it cannot be loaded is an error.
// area: coll
// ranks: 1
// flags: --mca coll_ucc_enable 1 -x LD_LIBRARY_PATH=.
// exit: 1
// stderr: MPI_Init failed
// stderr: UCC, which cannot be loaded: .*libucc.so.1
// stderr: Install UCC
#include <mpi.h>
#include "check.h"

int main(void) {
    // An empty file hides any UCC that the machine has.
    CHECK(fclose(fopen("libucc.so.1", "w")) == 0);
    size = 1;
    passed();
    MPI_Init(NULL, NULL);
    fail(__LINE__, "MPI_Init has returned");
}
