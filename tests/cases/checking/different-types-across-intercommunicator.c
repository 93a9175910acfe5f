// The sizes agree, and the types do not.
// area: checking
// ranks: 3
// flags: --check
// exit: 1
// stderr: expects 1 x MPI_FLOAT from remote rank 1\n  remote rank 1: .* sends it 1 x MPI_INT
#include <mpi.h>
#include "check.h"

int main(void) {
    int value = 0;
    MPI_Comm side, both;
    start(3);
    passed();
    OK(MPI_Comm_split(WORLD, rank == 2, 0, &side));
    OK(MPI_Intercomm_create(side, 0, WORLD, rank == 2 ? 0 : 2, 0, &both));
    OK(MPI_Bcast(&value, 1, rank == 2 ? MPI_FLOAT : MPI_INT, (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank], both));
    return MPI_Finalize();
}
