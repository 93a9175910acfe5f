// Memory that was never initialised counts as initialised for valgrind once a message, a collective or another rank's
// MPI_Put has filled it. Sending a struct with padding draws no report either.
// area: lifecycle
// ranks: 2
// flags: --mca coll_board_after_calls 0
// valgrind: always
#include <mpi.h>
#include "check.h"

typedef struct {
    char letter;
    double number;
} Padded;

static void expect(const Padded *items, int count) {
    for (int i = 0; i < count; i++) CHECK(items[i].letter == 'a' && items[i].number == i);
}

static void expect_and_free(Padded *items, int count) {
    expect(items, count);
    free(items);
}

static void receive_in_collectives(Padded *out, int count) {
    int bytes = count * sizeof(Padded);
    Padded *broadcast = malloc(bytes), *gathered = malloc(2 * bytes), *scattered = malloc(bytes);
    if (rank == 0) memcpy(broadcast, out, bytes);
    OK(MPI_Bcast(broadcast, bytes, MPI_BYTE, 0, WORLD));
    expect_and_free(broadcast, count);
    OK(MPI_Gather(out, bytes, MPI_BYTE, gathered, bytes, MPI_BYTE, 0, WORLD));
    OK(MPI_Scatter(gathered, bytes, MPI_BYTE, scattered, bytes, MPI_BYTE, 0, WORLD));
    expect_and_free(scattered, count);
    if (rank == 0) expect(gathered + count, count);
    free(gathered);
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
        receive_in_collectives(out, count);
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
