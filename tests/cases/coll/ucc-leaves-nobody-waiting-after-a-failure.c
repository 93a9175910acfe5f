// When UCC refuses a request on one rank, the others get an error too. All can finalize, and use UCC again afterwards.
// area: coll
// ranks: 3
// library: ucc
// valgrind: never, UCX is not clean under it
// flags: --mca coll_ucc_enable 1
#include <mpi.h>
#include "check.h"
#include "ucc_spy.h"

int main(void) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_Session session;
    MPI_Request request;
    MPI_Comm comm = open_session(&session, "first", 3);
    int sum = 1;
    spy()->refuses_requests = rank == 1;
    OK(MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request));
    OK(MPI_Error_string(MPI_Wait(&request, MPI_STATUS_IGNORE), text, &(int){0}));
    CHECK(strstr(text, rank == 1 ? "ucc_collective_init has failed" : "has failed on rank 1"));
    OK(MPI_Session_finalize(&session));

    // The first context could not be destroyed, and no longer counts.
    *spy() = (UccSpy){0};
    exercise(open_session(&session, "second", 3));
    CHECK(spy()->posts == 3);
    OK(MPI_Session_finalize(&session));
    return passed();
}
