// A child does not wait for a parent that has exited, though a singleton stays until its children end.
// area: spawn
// ranks: singleton 1
// stdout: the parent is gone
#include <mpi.h>
#include "family.h"

int main(int argc, char **argv) {
    start(1);
    MPI_Comm other = argc > 1 ? parent() : spawn(argv[0], "child", 1, WORLD), copy;
    OK(MPI_Comm_dup(other, &copy));
    OK(MPI_Comm_disconnect(&other));
    if (argc == 1) return finish();
    OK(MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN));
    CHECK(class_of(MPI_Recv(NULL, 0, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
    puts("the parent is gone");
    return MPI_Finalize();
}
