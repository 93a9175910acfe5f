// What UCC cannot do, or cannot set up on one rank, goes to tuned on all. A rank's layout never decides that.
// area: coll
// ranks: 3
// library: ucc
// valgrind: never, UCX is not clean under it
// flags: --mca coll_ucc_enable 1
// stderr: rank 1: warning: collectives go on without UCC: ucc_context_create has failed
// stderr: rank 2: warning: collectives go on without UCC: creating a UCC team has failed
#include <mpi.h>
#include "check.h"
#include "ucc_spy.h"

#define POSTS(count, call) do { int before = spy()->posts; call; CHECK(spy()->posts == before + (count)); } while (0)

static void keep_left(void *left, void *right, int *count, MPI_Datatype *type) {
    memcpy(right, left, *count * sizeof(int));
}

static void arguments(MPI_Comm comm) {
    MPI_Datatype spread;
    MPI_Comm half, inter;
    MPI_Op first;
    int value = rank, data[3] = {rank, -1, rank + 1}, pair[2] = {-rank, rank};
    long double wide = 1;
    OK(MPI_Type_vector(2, 1, 2, MPI_INT, &spread));
    OK(MPI_Type_commit(&spread));
    POSTS(1, OK(rank == 1 ? MPI_Bcast(data, 2, MPI_INT, 2, comm) : MPI_Bcast(data, 1, spread, 2, comm)));
    CHECK(data[0] == 2 && (rank == 1 ? data[1] == 3 : data[1] == -1 && data[2] == 3));

    OK(MPI_Op_create(keep_left, 0, &first));
    POSTS(0, OK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, first, comm)));
    POSTS(0, OK(MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, comm)));
    POSTS(0, OK(MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INT, MPI_MINLOC, comm)));
    CHECK(value == 0 && wide == 3 && pair[0] == -2 && pair[1] == 2);

    OK(MPI_Comm_split(comm, rank == 0, 0, &half));
    OK(MPI_Intercomm_create(half, 0, comm, rank == 0, 0, &inter));
    POSTS(0, OK(MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, inter)));
    CHECK(value == (rank == 0 ? 3 : 0));
}

int main(void) {
    for (int cycle = 0; cycle < 3; cycle++) {
        MPI_Session session;
        MPI_Comm comm = open_session(&session, "cycle", 3);
        spy()->refuses_contexts = cycle == 0 && rank == 1;
        spy()->refuses_teams = cycle == 2 && rank == 2;
        POSTS(cycle == 1 ? 3 : 0, exercise(comm));
        if (cycle == 1) arguments(comm);
        OK(MPI_Session_finalize(&session));
    }
    return passed();
}
