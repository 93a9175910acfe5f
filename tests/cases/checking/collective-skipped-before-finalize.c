// The root of a small broadcast would not notice that nobody takes part.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: rank 0: MPI_Bcast.*\n  rank 1: MPI_Finalize
#include <mpi.h>
#include "check.h"

int main(void) {
    int value = 0;
    start(2);
    passed();
    if (rank == 0) OK(MPI_Bcast(&value, 1, MPI_INT, 0, WORLD));
    return MPI_Finalize();
}
