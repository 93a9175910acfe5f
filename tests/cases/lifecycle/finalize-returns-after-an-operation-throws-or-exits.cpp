// A user's operation may leave a nonblocking reduction by an exception or by exit. MPI_Finalize still returns.
// area: lifecycle
// ranks: 2
// within: 20
// needs: c++:g++
#include <mpi.h>

#include "check.h"

static void throws(void *, void *, int *, MPI_Datatype *) { throw 1; }

static void exits(void *, void *, int *, MPI_Datatype *) { exit(0); }

static void finish_at_exit() { finish(); }

static void reduce_with(MPI_User_function *function, MPI_Request *request) {
    static int result;
    MPI_Op op;
    OK(MPI_Op_create(function, 1, &op));
    // Rank 1 comes late, so that rank 0 runs the operation in the wait, and rank 1 at the start.
    if (rank == 1) usleep(100000);
    OK(MPI_Iallreduce(&rank, &result, 1, MPI_INT, op, WORLD, request));
    OK(MPI_Wait(request, MPI_STATUS_IGNORE));
}

int main() {
    start(2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    MPI_Request request = MPI_REQUEST_NULL;
    bool is_caught = false;
    try {
        reduce_with(throws, &request);
    } catch (int) {
        is_caught = true;
    }
    CHECK(is_caught);
    CHECK(request == MPI_REQUEST_NULL || MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    exercise(WORLD);

    atexit(finish_at_exit);
    reduce_with(exits, &request);
    fail(__LINE__, "the operation did not run");
}
