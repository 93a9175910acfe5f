// Two parameters turn the findings off that a program may choose to live with.
// area: checking
// ranks: 2
// flags: --check --mca check_leaks false --mca check_buffering false
// stderr: \A\z
#include <mpi.h>
#include "check.h"

int main(void) {
    int got;
    MPI_Comm comm;
    start(2);
    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, comm));
    OK(MPI_Recv(&got, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE));
    CHECK(got == 1 - rank);
    return finish();
}
