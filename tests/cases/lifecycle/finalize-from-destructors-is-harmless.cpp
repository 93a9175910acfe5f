// The first MPI_Finalize may come from a static destructor, after main. Each later one, from a delete callback inside
// it, another destructor, an exit handler or an ELF destructor, costs one warning.
// area: lifecycle
// ranks: singleton
// needs: c++:g++
// valgrind: always
// stderr: ^(tutti: rank 0 .*warning: MPI_Finalize failed with MPI_ERR_OTHER\n  MPI_Finalize has already been called.\n){4}$
#include <mpi.h>
#include "check.h"

static int deletions;

struct Library {
    ~Library() { OK(MPI_Finalize()); }
};

static int finalize_inside(MPI_Comm, int, void *, void *) {
    deletions++;
    exercise(WORLD);
    return MPI_Finalize();
}

__attribute__((destructor)) static void last_of_all() {
    int is_finalized;
    OK(MPI_Finalize());
    OK(MPI_Finalized(&is_finalized));
    CHECK(is_finalized && deletions == 1);
    passed();
}

int main() {
    int key;
    atexit([] { OK(MPI_Finalize()); });
    static Library first, second;
    start(0);
    OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalize_inside, &key, nullptr));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
}
