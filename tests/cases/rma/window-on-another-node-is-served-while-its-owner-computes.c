// Long and short operations of every kind complete while the target makes no call. The thread that serves them runs no
// operation of the program's, sleeps while nothing comes, and ends with the last window.
// area: rma
// ranks: 2
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// valgrind: never, it counts how often a thread wakes
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include "windows.h"

enum { COUNT = 1 << 19, FLOOD = 20000 };
static pthread_t main_thread;

// How often the serving thread has gone to sleep, or -1 if there is none.
static long naps(void) {
    glob_t threads;
    long count = -1;
    CHECK(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char line[256];
        FILE *status = fopen(threads.gl_pathv[i], "r");
        if (!status) continue;
        if (fgets(line, sizeof line, status) && strstr(line, "tutti-remote"))
            while (fgets(line, sizeof line, status)) sscanf(line, "voluntary_ctxt_switches: %ld", &count);
        fclose(status);
    }
    globfree(&threads);
    return count;
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    CHECK(pthread_equal(pthread_self(), main_thread));
    *(int *)inout += *(int *)in;
}

static void work_on(Window *window) {
    static long mine[COUNT], back[COUNT];
    MPI_Aint flag = window->start[0], data = flag + sizeof(long);
    MPI_Win win = window->handle;
    MPI_Request requests[2];
    long one = 1, expected = 0, old = -1;
    for (long i = 0; i < COUNT; i++) mine[i] = i;
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    OK(MPI_Rput(mine, COUNT, MPI_LONG, 0, data, COUNT, MPI_LONG, win, &requests[0]));
    OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    for (long i = 0; i < COUNT; i++) mine[i] = 2 * i;
    OK(MPI_Win_flush(0, win));
    OK(MPI_Raccumulate(mine, COUNT, MPI_LONG, 0, data, COUNT, MPI_LONG, MPI_SUM, win, &requests[0]));
    for (int i = 0; i < FLOOD; i++) OK(MPI_Accumulate(&one, 1, MPI_LONG, 0, data, 1, MPI_LONG, MPI_SUM, win));
    OK(MPI_Rget_accumulate(NULL, 0, MPI_LONG, back, COUNT, MPI_LONG, 0, data, COUNT, MPI_LONG, MPI_NO_OP, win, &requests[1]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    for (long i = 0; i < COUNT; i++) CHECK(back[i] == (i ? 3 * i : FLOOD));
    OK(MPI_Get(mine, COUNT, MPI_LONG, 0, data, COUNT, MPI_LONG, win));
    OK(MPI_Win_unlock(0, win));
    CHECK(memcmp(mine, back, sizeof mine) == 0);
    OK(MPI_Win_lock_all(0, win));
    OK(MPI_Compare_and_swap(&one, &expected, &old, MPI_LONG, 0, flag, win));
    OK(MPI_Win_unlock_all(win));
    CHECK(old == 0);
}

int main(void) {
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_ALLOCATE};
    MPI_Op own;
    start(2);
    main_thread = pthread_self();
    OK(MPI_Op_create(add, 1, &own));
    for (int i = 0; i < 3; i++) {
        Window window = open_window(WORLD, flavors[i], (1 + COUNT) * sizeof(long));
        MPI_Request request;
        int ranks = 1;
        if (rank == 1) OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
        OK(MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, own, WORLD, &request));
        if (rank == 0) OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD));
        if (rank == 1) work_on(&window);
        while (rank == 0 && !*(volatile long *)window.base) sched_yield();
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(ranks == 2);
        if (i == 0) {
            long before = naps();
            usleep(400000);
            // A thread that polled would have slept a hundred times.
            CHECK(before >= 0 && naps() - before < 30);
        }
        close_window(&window);
        while (naps() >= 0) sched_yield();
    }
    OK(MPI_Op_free(&own));
    return finish();
}
