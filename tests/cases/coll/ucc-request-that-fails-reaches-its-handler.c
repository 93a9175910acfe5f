// A request that fails inside UCC reaches its own communicator's handler in MPI_Wait, even once that has been freed.
// area: coll
// ranks: 3
// library: ucc
// valgrind: never, UCX is not clean under it
// flags: --mca coll_ucc_enable 1
// flags: --mca coll_ucc_enable 1 --mca coll_han_priority 90 --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"
#include "ucc_spy.h"

static MPI_Comm owner;
static int calls;

static void handler(MPI_Comm *on, int *code, ...) {
    char text[MPI_MAX_ERROR_STRING];
    OK(MPI_Error_string(*code, text, &(int){0}));
    CHECK(*on == owner && class_of(*code) == MPI_ERR_OTHER && strstr(text, "In UCC") && strstr(text, "status -8"));
    calls++;
}

int main(void) {
    start(3);
    for (int form = 0; form < 4; form++) {
        MPI_Errhandler errhandler;
        MPI_Request request;
        MPI_Comm comm;
        int sum = 1, code;
        OK(MPI_Comm_dup(WORLD, &comm));
        OK(MPI_Comm_create_errhandler(handler, &errhandler));
        OK(MPI_Comm_set_errhandler(comm, errhandler));
        OK(MPI_Errhandler_free(&errhandler));
        owner = comm, calls = 0, spy()->fails_next_request = rank == 1;
        if (form == 0) {
            code = MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        } else {
            if (form < 3) OK(MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request));
            else OK(MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request));
            if (form == 2) OK(MPI_Comm_free(&comm));
            if (form == 3) OK(MPI_Start(&request));
            CHECK(calls == 0);
            code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        CHECK(calls == (rank == 1) && (code != MPI_SUCCESS) == (rank == 1) && (rank == 1 || sum == size));
        exercise(form == 2 ? WORLD : comm);
    }
    return finish();
}
