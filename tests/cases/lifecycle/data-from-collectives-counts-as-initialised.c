// Memory that was never initialised counts as initialised for valgrind once a collective has filled it, also at the
// lengths for which one rank would have the kernel write into the other.
// area: lifecycle
// ranks: 2
// flags: --mca coll_board_after_calls 0
// valgrind: always
#include <mpi.h>
#include "check.h"

static void expect(const int *numbers, int count) {
    for (int i = 0; i < count; i++) CHECK(numbers[i] == i);
}

int main(void) {
    start(2);
    // A broadcast first tries the kernel after some megabytes.
    for (int round = 0; round < 12; round++) {
        int count = 1 << 18, *out = malloc(count * sizeof(int)), *in = malloc(count * sizeof(int));
        int *gathered = malloc(2 * count * sizeof(int)), *scattered = malloc(count * sizeof(int));
        for (int i = 0; i < count; i++) out[i] = i;
        OK(MPI_Bcast(rank == 0 ? out : in, count, MPI_INT, 0, WORLD));
        if (rank == 1) expect(in, count);
        OK(MPI_Gather(out, count, MPI_INT, gathered, count, MPI_INT, 0, WORLD));
        if (rank == 0) expect(gathered + count, count);
        OK(MPI_Scatter(gathered, count, MPI_INT, scattered, count, MPI_INT, 0, WORLD));
        expect(scattered, count);
        free(out), free(in), free(gathered), free(scattered);
    }
    return finish();
}
