// A function that takes an int count sees a longer vector as consecutive pieces. No memory is touched.
// area: core
// ranks: 1
// valgrind: never, because it moves gigabytes
#include <mpi.h>
#include <sys/mman.h>
#include "check.h"

static const MPI_Count total = 5000000000;
static char *space;
static MPI_Count seen;

static void count_elements(void *left, void *right, int *count, MPI_Datatype *type) {
    CHECK(*count > 0 && *type == MPI_BYTE && left == space + seen && right == space + total + seen);
    seen += *count;
}

int main(void) {
    MPI_Op op;
    start(1);
    space = mmap(NULL, 2 * total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(space != MAP_FAILED);
    OK(MPI_Op_create(count_elements, 1, &op));
    OK(MPI_Reduce_local_c(space, space + total, total, MPI_BYTE, op));
    CHECK(seen == total);
    OK(MPI_Op_free(&op));
    return finish();
}
