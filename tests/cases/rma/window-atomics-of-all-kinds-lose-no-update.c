// Fetch-and-op, compare-and-swap and accumulates of many elements are atomic with respect to each other, and padded
// pairs are combined without touching their padding.
// area: rma
// ranks: 4
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// within: 120
#include <stddef.h>
#include "windows.h"

enum { CELLS = 64, ROUNDS = 200 };
typedef struct { short value; int index; } Pair;
typedef struct { long cells[CELLS]; Pair best[2]; } Exposed;

static void check(Window *window) {
    Exposed *exposed = window->base;
    MPI_Aint there = window->start[0];
    MPI_Win win = window->handle;
    long ones[CELLS], seen, expected, wanted;
    for (int i = 0; i < CELLS; i++) ones[i] = 1;
    OK(MPI_Win_lock_all(0, win));
    for (int round = 0; round < ROUNDS; round++) {
        OK(MPI_Accumulate(ones, CELLS, MPI_LONG, 0, there, CELLS, MPI_LONG, MPI_SUM, win));
        OK(MPI_Fetch_and_op(ones, &seen, MPI_LONG, 0, there, MPI_SUM, win));
        OK(MPI_Win_flush(0, win));
        do {
            expected = seen, wanted = seen + 1;
            OK(MPI_Compare_and_swap(&wanted, &expected, &seen, MPI_LONG, 0, there, win));
            OK(MPI_Win_flush(0, win));
        } while (seen != expected);
    }
    Pair offered[2];
    memset(offered, 0xff, sizeof offered);
    offered[0].value = 10 + rank, offered[1].value = 10 - rank, offered[0].index = offered[1].index = 100 + rank;
    OK(MPI_Accumulate(offered, 2, MPI_SHORT_INT, 0, there + offsetof(Exposed, best), 2, MPI_SHORT_INT, MPI_MAXLOC, win));
    OK(MPI_Win_flush_all(win));
    OK(MPI_Barrier(window->comm));
    OK(MPI_Fetch_and_op(NULL, &seen, MPI_LONG, 0, there, MPI_NO_OP, win));
    OK(MPI_Win_unlock_all(win));
    CHECK(seen == 3 * ROUNDS * size);
    if (rank != 0) return;
    for (int i = 1; i < CELLS; i++) CHECK(exposed->cells[i] == ROUNDS * size);
    CHECK(exposed->best[0].value == 13 && exposed->best[0].index == 103);
    CHECK(exposed->best[1].value == 10 && exposed->best[1].index == 100);
    CHECK(((char *)exposed->best)[sizeof(short)] == 0);
}

int main(void) { return on_every_window(4, sizeof(Exposed), check); }
