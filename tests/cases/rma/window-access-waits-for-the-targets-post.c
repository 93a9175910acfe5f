// Round a ring, no put lands before its target has posted, and every put has landed when the target's wait or test ends.
// area: rma
// ranks: 4
// simulated: 4
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
#include "windows.h"

static void check(Window *window) {
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, *cell = window->base;
    MPI_Win win = window->handle;
    MPI_Group all, origin, target;
    OK(MPI_Win_get_group(win, &all));
    OK(MPI_Group_incl(all, 1, &previous, &origin));
    OK(MPI_Group_incl(all, 1, &next, &target));
    for (int round = 1; round <= 30; round++) {
        *cell = -1;
        OK(MPI_Win_post(origin, 0, win));
        OK(MPI_Win_start(target, 0, win));
        CHECK(class_of(MPI_Put(&round, 1, MPI_INT, previous, window->start[previous], 1, MPI_INT, win)) == MPI_ERR_RMA_SYNC);
        OK(MPI_Put(&round, 1, MPI_INT, next, window->start[next], 1, MPI_INT, win));
        OK(MPI_Win_complete(win));
        if (round % 2) OK(MPI_Win_wait(win));
        for (int ended = round % 2; !ended;) OK(MPI_Win_test(win, &ended));
        CHECK(*cell == round);
    }
    OK(MPI_Group_free(&all));
    OK(MPI_Group_free(&origin));
    OK(MPI_Group_free(&target));
}

int main(void) { return on_every_window(4, sizeof(int), check); }
