// Memory that was never initialised counts as initialised for valgrind once a message or another rank's MPI_Put has
// filled it. Sending a struct with padding draws no report either.
// area: lifecycle
// ranks: 2
// valgrind: always
#include <mpi.h>
#include "check.h"

typedef struct {
    char letter;
    double number;
} Padded;

static void expect_and_free(Padded *items, int count) {
    for (int i = 0; i < count; i++) CHECK(items[i].letter == 'a' && items[i].number == i);
    free(items);
}

int main(void) {
    start(2);
    for (int count = 1; count <= 1 << 16; count *= 16) {
        int bytes = count * sizeof(Padded), other = 1 - rank;
        Padded *out = malloc(bytes), *in = malloc(bytes), *exposed = malloc(bytes);
        MPI_Win window;
        for (int i = 0; i < count; i++) out[i].letter = 'a', out[i].number = i;
        OK(MPI_Sendrecv(out, bytes, MPI_BYTE, other, 0, in, bytes, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE));
        expect_and_free(in, count);
        OK(MPI_Win_create(exposed, bytes, 1, MPI_INFO_NULL, WORLD, &window));
        OK(MPI_Win_fence(0, window));
        OK(MPI_Put(out, bytes, MPI_BYTE, other, 0, bytes, MPI_BYTE, window));
        OK(MPI_Win_fence(0, window));
        OK(MPI_Win_free(&window));
        expect_and_free(exposed, count);
        free(out);
    }
    return finish();
}
