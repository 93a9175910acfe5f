// Whichever step fails in using a file, no rank hangs, and finalize closes the file that the program has left open.
// area: io
// ranks: 2
// faults: a system call on a file; closing files
#include "files.h"
#include "holdings.h"

int main(void) {
    int values[4] = {0};
    MPI_File file;
    start(2);
    int code = MPI_File_open(WORLD, "data", SCRATCH, MPI_INFO_NULL, &file);
    if (code == MPI_SUCCESS) {
        hint(file, "romio_cb_read", "enable");
        hint(file, "romio_cb_write", "enable");
        code |= MPI_File_write_ordered(file, values, 4, MPI_INT, MPI_STATUS_IGNORE);
        code |= MPI_File_read_all(file, values, 4, MPI_INT, MPI_STATUS_IGNORE);
    }
    OK(MPI_Finalize());
    CHECK(getenv("TUTTI_FAULT_STEP") || (code == MPI_SUCCESS && (rank || access("data", F_OK) != 0)));
    print_holdings();
    return passed();
}
