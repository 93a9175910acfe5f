// The root expects too much from one rank.
// area: checking
// ranks: 3
// flags: --check
// exit: 1
// stderr: size of the data of MPI_Gatherv.*\n  rank 1: .* expects 2 x MPI_INT from rank 2\n  rank 2: .* sends it 1 x MPI_INT
#include <mpi.h>
#include "check.h"

int main(void) {
    int all[4];
    start(3);
    passed();
    OK(MPI_Gatherv(&rank, 1, MPI_INT, all, (int[]){1, 1, 2}, (int[]){0, 1, 2}, MPI_INT, 1, WORLD));
    return MPI_Finalize();
}
