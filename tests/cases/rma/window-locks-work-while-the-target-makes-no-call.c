// Exclusive locks exclude each other and readers, readers cannot starve a writer, and none of it needs the target.
// area: rma
// ranks: 5
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// within: 120
#include <sched.h>
#include "windows.h"

enum { WRITERS = 2, ROUNDS = 50 };

static void check(Window *window) {
    MPI_Aint there = window->start[0];
    MPI_Win win = window->handle;
    long pair[2] = {0, 0};
    if (rank == 0) {
        while (((volatile long *)window->base)[1] != WRITERS * ROUNDS) sched_yield();
    } else if (rank <= WRITERS) {
        for (int round = 0; round < ROUNDS; round++) {
            OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
            OK(MPI_Get(pair, 2, MPI_LONG, 0, there, 2, MPI_LONG, win));
            OK(MPI_Win_flush(0, win));
            for (int i = 0; i < 2; i++) {
                pair[i]++;
                OK(MPI_Put(&pair[i], 1, MPI_LONG, 0, there + i * sizeof(long), 1, MPI_LONG, win));
                OK(MPI_Win_flush(0, win));
            }
            OK(MPI_Win_unlock(0, win));
        }
    } else {
        while (pair[1] != WRITERS * ROUNDS) {
            OK(rank % 2 ? MPI_Win_lock_all(0, win) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
            OK(MPI_Get(pair, 2, MPI_LONG, 0, there, 2, MPI_LONG, win));
            OK(rank % 2 ? MPI_Win_unlock_all(win) : MPI_Win_unlock(0, win));
            CHECK(pair[0] == pair[1]);
        }
    }
}

int main(void) { return on_every_window(5, 2 * sizeof(long), check); }
