// A session answers for its communicators.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: 1 communicator from MPI_Comm_create_from_group
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Session session;
    exercise(open_session(&session, "leaky", 2));
    OK(MPI_Session_finalize(&session));
    return passed();
}
