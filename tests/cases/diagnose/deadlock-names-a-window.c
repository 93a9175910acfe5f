// Each rank waits for an access epoch that the other never starts. Tutti's service thread does not count.
// area: diagnose
// ranks: 2
// flags: none
// flags: --mca shm_single_copy false
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// exit: 1
// stderr: deadlock: rank 0 waits for rank 1, which waits for rank 0
// stderr: rank 0 +MPI_Win_wait on window "grid" for rank 1
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Win window;
    MPI_Group world, other;
    int cell = 0;
    start_threaded(2);
    OK(MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, WORLD, &window));
    OK(MPI_Win_set_name(window, "grid"));
    OK(MPI_Comm_group(WORLD, &world));
    OK(MPI_Group_excl(world, 1, &rank, &other));
    OK(MPI_Win_post(other, 0, window));
    passed();
    OK(MPI_Win_wait(window));
    CHECK(!"the epoch ended");
}
