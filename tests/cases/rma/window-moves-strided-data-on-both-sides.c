// Puts, gets and accumulates with different derived types on each side move exactly the described values, also when
// the data is cut into many pieces.
// area: rma
// ranks: 3
// simulated: 3
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// within: 120
#include "windows.h"

enum { COUNT = 40000 };

static void check(Window *window) {
    static long mine[3 * COUNT], fetched[3 * COUNT];
    long *exposed = window->base;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Aint there = window->start[next];
    MPI_Win win = window->handle;
    MPI_Datatype thirds, pairs;
    OK(MPI_Type_vector(COUNT, 1, 3, MPI_LONG, &thirds));
    OK(MPI_Type_vector(COUNT / 2, 2, 4, MPI_LONG, &pairs));
    OK(MPI_Type_commit(&thirds));
    OK(MPI_Type_commit(&pairs));
    for (int i = 0; i < 3 * COUNT; i++) mine[i] = i % 3 ? -1 : i / 3 * 10 + rank, fetched[i] = -2;

    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    OK(MPI_Put(mine, 1, thirds, next, there, 1, pairs, win));
    OK(MPI_Win_fence(0, win));
    OK(MPI_Get_accumulate(mine, 1, thirds, fetched, 1, thirds, next, there, 1, pairs, MPI_SUM, win));
    OK(MPI_Win_fence(0, win));
    for (int i = 0; i < 3 * COUNT; i++) CHECK(fetched[i] == (i % 3 ? -2 : mine[i]));
    for (int i = 0; i < 2 * COUNT; i++) CHECK(exposed[i] == (i % 4 < 2 ? 2 * ((i / 4 * 2 + i % 4) * 10 + previous) : 0));

    MPI_Request request;
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    OK(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win));
    OK(MPI_Rget(fetched, COUNT, MPI_LONG, next, there, 1, pairs, win, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int i = 0; i < COUNT; i++) CHECK(fetched[i] == 2 * mine[3 * i]);
    OK(MPI_Accumulate(mine, 2 * COUNT, MPI_LONG, next, there, 2 * COUNT, MPI_LONG, MPI_REPLACE, win));
    OK(MPI_Win_flush(next, win));
    OK(MPI_Get_c(fetched, 2 * COUNT, MPI_LONG, next, there, 2 * COUNT, MPI_LONG, win));
    OK(MPI_Win_unlock(next, win));
    CHECK(memcmp(fetched, mine, 2 * COUNT * sizeof(long)) == 0);
    OK(MPI_Type_free(&thirds));
    OK(MPI_Type_free(&pairs));
}

int main(void) { return on_every_window(3, 2 * COUNT * sizeof(long), check); }
