// A call after MPI_Finalize ends the job with a message, not with a crash.
// area: lifecycle
// ranks: 1
// exit: 1
// stderr: MPI_Barrier failed with MPI_ERR_OTHER\n  MPI_Finalize has already been called
#include <mpi.h>
#include "check.h"

int main(void) {
    start(1);
    finish();
    MPI_Barrier(WORLD);
    CHECK(!"the error was not fatal");
}
