// Every rank waits for its left neighbour, on a named communicator.
// area: diagnose
// ranks: 9
// exit: 1
// stderr: deadlock on "ring": rank 0 waits for rank 8, and so on through 9 ranks, back to rank 0
// stderr: \n  ranks 0-8  MPI_Waitany for MPI_Irecv from rank-1, tag 3; MPI_Irecv from any source, any tag +at main
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Comm ring;
    MPI_Request requests[2];
    int values[2], index;
    start(9);
    OK(MPI_Comm_dup(WORLD, &ring));
    OK(MPI_Comm_set_name(ring, "ring"));
    OK(MPI_Irecv(&values[0], 1, MPI_INT, (rank + size - 1) % size, 3, ring, &requests[0]));
    OK(MPI_Irecv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, ring, &requests[1]));
    passed();
    OK(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE));
    CHECK(!"a receive with no send ended");
}
