// Whichever step of UCC's set-up, use or teardown fails, collectives give the right result or an error that says why.
// area: lifecycle
// ranks: 2
// library: ucc
// flags: --mca coll_ucc_enable 1
// valgrind: never, UCX is not clean under it
// faults: loading UCC; initializing UCC; creating a UCC context; creating a UCC team; completing a UCC collective
// faults: closing collective components
#include <mpi.h>
#include "check.h"

int main(void) {
    int sum = 1;
    start(2);
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD));
    CHECK(sum == 2);
    return finish();
}
