// Whichever step fails in making a window that needs the service thread, no thread outlives MPI_Finalize.
// area: lifecycle
// ranks: 2
// env: TUTTI_SHM_SINGLE_COPY=false
// faults: starting a thread
#include <mpi.h>
#include "holdings.h"

int main(void) {
    static int cell;
    MPI_Win window;
    start(2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    int code = MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &window);
    CHECK(code == MPI_SUCCESS || getenv("TUTTI_FAULT_STEP"));
    CHECK(code != MPI_SUCCESS || count_entries("/proc/self/task") > 1);
    OK(MPI_Finalize());
    print_holdings();
    return passed();
}
