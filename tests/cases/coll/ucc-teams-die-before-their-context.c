// With han over UCC, freed communicators give their teams back, and those of leaked communicators and persistent
// requests are destroyed before the context, which the interposer checks. The same holds in sessions opened afterwards.
// area: coll
// ranks: 4
// library: ucc
// valgrind: never, UCX is not clean under it
// flags: --mca coll_ucc_enable 1 --mca coll_han_priority 90 --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"
#include "ucc_spy.h"

static void leak_from(MPI_Comm parent) {
    MPI_Comm copy, odd;
    MPI_Request request;
    int sum = 1, before = spy()->teams;
    OK(MPI_Comm_dup(parent, &copy));
    CHECK(spy()->teams == before);
    exercise(copy);
    CHECK(spy()->teams == before + (rank % 2 ? 1 : 2));
    OK(MPI_Comm_free(&copy));
    for (int found; spy()->teams > before;) OK(MPI_Iprobe(0, 0, parent, &found, MPI_STATUS_IGNORE));

    OK(MPI_Comm_dup(parent, &copy));
    OK(MPI_Comm_split(copy, rank == 0, -rank, &odd));
    exercise(copy), exercise(odd);
    OK(MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, copy, MPI_INFO_NULL, &request));
    OK(MPI_Start(&request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(sum == size && spy()->teams > before + 1 && spy()->contexts == 1);
}

int main(void) {
    start(4);
    CHECK(spy()->contexts == 0);
    leak_from(WORLD);
    OK(MPI_Finalize());
    for (int cycle = 0; cycle < 2; cycle++) {
        MPI_Session session;
        CHECK(spy()->teams == 0 && spy()->contexts == 0);
        leak_from(open_session(&session, "again", 4));
        OK(MPI_Session_finalize(&session));
    }
    CHECK(spy()->teams == 0 && spy()->contexts == 0);
    return passed();
}
