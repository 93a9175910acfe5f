// Whichever step of a session fails, the call returns an error and leaves nothing, and the next session works. Only a
// process that could not reach its launcher stays out of MPI.
// area: lifecycle
// ranks: singleton 2
// env: TUTTI_SHM_SINGLE_COPY=false
// faults: mapping shared memory; making a handle; finishing sends; reaching the launcher
#include <mpi.h>
#include "holdings.h"

static int use(MPI_Session session) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Win window;
    void *base;
    int code = MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    if (!code) code = MPI_Comm_create_from_group(group, "alone", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    return code ? code : MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &window);
}

static int cycle(void) {
    MPI_Session session;
    int code = MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    if (code != MPI_SUCCESS) return code;
    code = use(session);
    OK(MPI_Session_finalize(&session));
    return code;
}

int main(void) {
    // MPI may never open, so it cannot be asked.
    size = getenv("TUTTI_LAUNCHER_RANK") ? 2 : 1;
    Holdings at_start = holdings(1);
    int code = cycle();
    if (code != MPI_SUCCESS) code = cycle();
    if (code == MPI_SUCCESS) {
        print_holdings();
    } else {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        OK(MPI_Error_string(code, text, &length));
        CHECK(strstr(text, "Cannot join the job") && still_holds(at_start));
    }
    return passed();
}
