// Whichever step fails while a board is set up or used, each call returns on every rank, and what succeeds is right.
// area: coll
// ranks: 3
// flags: --mca coll_xhc_priority 100 --mca coll_acoll_priority 100
// faults: a collective's transfers
#include <mpi.h>
#include "check.h"

enum { RANKS = 3, LONG = 3000 };

static int in[RANKS * LONG], out[RANKS * LONG];

static void expect(int code, int index, int value) {
    CHECK(code == MPI_SUCCESS ? out[index] == value : class_of(code) != MPI_ERR_INTERN && getenv("TUTTI_FAULT_STEP"));
    out[index] = -1;
}

int main(void) {
    MPI_Request request;
    start(RANKS);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    for (int i = 0; i < RANKS * LONG; i++) in[i] = rank + 1;
    for (int count = 1; count <= LONG; count *= LONG) {
        expect(MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, WORLD), count - 1, 6);
        int code = MPI_Iallreduce(in, out, count, MPI_INT, MPI_MAX, WORLD, &request);
        expect(code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code, count - 1, 3);
        out[0] = rank;
        expect(MPI_Bcast(out, count, MPI_INT, 2, WORLD), 0, 2);
        expect(MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, WORLD), count, 2);
    }
    CHECK(MPI_Finalize() == MPI_SUCCESS || getenv("TUTTI_FAULT_STEP"));
    return passed();
}
