// Each misuse of a window gets its error class, changes no memory, and leaves the window usable.
// area: rma
// ranks: 2
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
#include <stdint.h>
#include "windows.h"

#define REFUSED(call, class) CHECK(class_of(call) == MPI_ERR_##class)
// Only the target knows what it has attached, so its refusal comes with the flush.
#define OUT_OF_RANGE(call) REFUSED(is_checked_by_target ? (OK(call), MPI_Win_flush(peer, win)) : (call), RMA_RANGE)

static void ignore(void *in, void *inout, int *count, MPI_Datatype *type) {}

static void check(Window *window) {
    int peer = 1 - rank, values[8] = {1, 2, 3, 4, 5, 6, 7, 8}, old, flag;
    int is_dynamic = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    int is_checked_by_target = is_dynamic && uses_messages(window);
    MPI_Aint there = window->start[peer];
    MPI_Win win = window->handle;
    MPI_Datatype backwards;
    MPI_Op own;
    OK(MPI_Type_vector(2, 1, -1, MPI_INT, &backwards));
    OK(MPI_Type_commit(&backwards));
    OK(MPI_Op_create(ignore, 1, &own));

    REFUSED(MPI_Put(values, 1, MPI_INT, peer, there, 1, MPI_INT, win), RMA_SYNC);
    REFUSED(MPI_Win_flush(peer, win), RMA_SYNC);
    REFUSED(MPI_Win_unlock(peer, win), RMA_SYNC);
    REFUSED(MPI_Win_unlock_all(win), RMA_SYNC);
    REFUSED(MPI_Win_complete(win), RMA_SYNC);
    REFUSED(MPI_Win_test(win, &flag), RMA_SYNC);
    REFUSED(MPI_Win_lock(-1, peer, 0, win), LOCKTYPE);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win), RANK);
    REFUSED(MPI_Win_fence(1, win), ASSERT);
    CHECK(class_of(MPI_Win_attach(win, window->base, 1)) == (is_dynamic ? MPI_ERR_RMA_ATTACH : MPI_ERR_RMA_FLAVOR));

    OK(MPI_Win_lock_all(0, win));
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win), RMA_SYNC);
    REFUSED(MPI_Win_fence(0, win), RMA_SYNC);
    REFUSED(MPI_Win_free(&win), RMA_SYNC);
    OUT_OF_RANGE(MPI_Put(values, 5, MPI_INT, peer, there, 5, MPI_INT, win));
    OUT_OF_RANGE(MPI_Put(values, 1, MPI_INT, peer, there + 13, 1, MPI_INT, win));
    OUT_OF_RANGE(MPI_Put(values, 1, MPI_INT, peer, INTPTR_MAX, 1, MPI_INT, win));
    OUT_OF_RANGE(MPI_Put(values, 2, MPI_INT, peer, there, 1, backwards, win));
    OUT_OF_RANGE(MPI_Fetch_and_op(values, &old, MPI_INT, peer, there + 16, MPI_SUM, win));
    OUT_OF_RANGE(MPI_Compare_and_swap(values, values + 1, &old, MPI_INT, peer, there + 16, win));
    OUT_OF_RANGE(MPI_Get(values, 5, MPI_INT, peer, there, 5, MPI_INT, win));
    if (is_dynamic) OUT_OF_RANGE(MPI_Put(values, 1, MPI_INT, peer, -4, 1, MPI_INT, win));
    if (!is_dynamic) REFUSED(MPI_Put(values, 1, MPI_INT, peer, -4, 1, MPI_INT, win), DISP);
    REFUSED(MPI_Put(values, 2, MPI_INT, peer, there, 1, MPI_INT, win), TRUNCATE);
    REFUSED(MPI_Get(values, 1, MPI_INT, peer, there, 2, MPI_INT, win), TRUNCATE);
    REFUSED(MPI_Put(values, 1, MPI_INT, peer, there, -1, MPI_INT, win), COUNT);
    REFUSED(MPI_Put(NULL, 1, MPI_INT, peer, there, 1, MPI_INT, win), BUFFER);
    REFUSED(MPI_Fetch_and_op(values, NULL, MPI_INT, peer, there, MPI_SUM, win), BUFFER);
    REFUSED(MPI_Accumulate(values, 1, MPI_INT, peer, there, 1, MPI_INT, own, win), OP);
    REFUSED(MPI_Accumulate(values, 1, MPI_INT, peer, there, 1, MPI_INT, MPI_MAXLOC, win), OP);
    REFUSED(MPI_Accumulate(values, 1, MPI_FLOAT, peer, there, 1, MPI_INT, MPI_SUM, win), TYPE);
    REFUSED(MPI_Compare_and_swap(values, values + 1, &old, MPI_FLOAT, peer, there, win), TYPE);
    OK(MPI_Put(values, 8, MPI_INT, MPI_PROC_NULL, 0, 8, MPI_INT, win));
    OK(MPI_Put(values, 0, MPI_INT, peer, there + 16, 0, MPI_INT, win));
    OK(MPI_Put(values, 2, MPI_INT, peer, there + 12, 1, backwards, win));
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Barrier(window->comm));
    CHECK(memcmp(window->base, (int[]){0, 0, 2, 1}, 4 * sizeof(int)) == 0);
    OK(MPI_Type_free(&backwards));
    OK(MPI_Op_free(&own));
}

int main(void) { return on_every_window(2, 4 * sizeof(int), check); }
