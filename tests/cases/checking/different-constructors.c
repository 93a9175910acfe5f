// A duplicate, which needs no communication, meets a split.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: rank 0: MPI_Comm_dup.*\n  rank 1: MPI_Comm_split at main \(different-constructors.c:14\)
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Comm comm;
    start(2);
    passed();
    OK(rank == 0 ? MPI_Comm_dup(WORLD, &comm) : MPI_Comm_split(WORLD, 0, 0, &comm));
    return MPI_Finalize();
}
