// The ranks describe different grids.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: dims of MPI_Cart_create.*\n.* has \[1, 2\]\n.* has \[2, 1\]
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Comm comm;
    start(2);
    passed();
    OK(MPI_Cart_create(WORLD, 2, (int[]){1 + rank, 2 - rank}, (int[]){0, 0}, 0, &comm));
    return MPI_Finalize();
}
