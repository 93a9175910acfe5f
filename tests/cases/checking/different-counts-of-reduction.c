// One rank reduces a longer vector.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: has 1 x MPI_INT\n.* has 2 x MPI_INT
#include <mpi.h>
#include "check.h"

int main(void) {
    int values[2] = {0};
    start(2);
    passed();
    OK(MPI_Allreduce(MPI_IN_PLACE, values, 1 + rank, MPI_INT, MPI_SUM, WORLD));
    return MPI_Finalize();
}
