// An error handler may throw. The exception reaches the caller, and MPI goes on working, also from another thread.
// area: core
// ranks: 2
// needs: c++:g++
#include <mpi.h>

#include <thread>

#include "check.h"

struct Failure {
    int code;
};

static void throw_failure(MPI_Comm *, int *code, ...) { throw Failure{*code}; }

int main() {
    start_threaded(2);
    MPI_Errhandler handler;
    OK(MPI_Comm_create_errhandler(throw_failure, &handler));
    OK(MPI_Comm_set_errhandler(WORLD, handler));
    OK(MPI_Errhandler_free(&handler));

    int caught = MPI_SUCCESS;
    try {
        MPI_Send(&rank, 1, MPI_INT, size, 0, WORLD);
    } catch (const Failure &failure) {
        caught = class_of(failure.code);
    }
    CHECK(caught == MPI_ERR_RANK);

    exercise(WORLD);
    std::thread(exercise, WORLD).join();
    return finish();
}
