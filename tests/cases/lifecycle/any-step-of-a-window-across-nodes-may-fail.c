// Whichever step fails in using a window that spans nodes, no rank hangs, and no thread outlives MPI_Finalize.
// area: lifecycle
// ranks: 2
// flags: --mca pretend_nodes 2
// faults: exposing memory to other nodes; starting a thread; freeing a window
#include <mpi.h>
#include "holdings.h"

int main(void) {
    static int cell;
    MPI_Win freed, leaked;
    start(2);
    OK(MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &freed));
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &leaked));
    OK(MPI_Win_fence(0, freed));
    OK(MPI_Put(&size, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, freed));
    OK(MPI_Win_free(&freed));
    CHECK(cell == 2);
    OK(MPI_Finalize());
    // A connection closes when its peer exits, so descriptors cannot be compared.
    Holdings left = holdings(1);
    dprintf(1, "holds %d mappings, %d threads\n", left.mappings, left.threads);
    return passed();
}
