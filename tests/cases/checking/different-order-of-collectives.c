// One rank has the barrier and the broadcast the other way round.
// area: checking
// ranks: 3
// simulated: 3
// flags: --check
// exit: 1
// stderr: different collectives on MPI_COMM_WORLD\n  rank 0: MPI_Bcast.*\n  rank 2: MPI_Barrier
#include <mpi.h>
#include "check.h"

int main(void) {
    int value = 0;
    start(3);
    passed();
    if (rank == 2) OK(MPI_Barrier(WORLD));
    OK(MPI_Bcast(&value, 1, MPI_INT, 0, WORLD));
    if (rank != 2) OK(MPI_Barrier(WORLD));
    return MPI_Finalize();
}
