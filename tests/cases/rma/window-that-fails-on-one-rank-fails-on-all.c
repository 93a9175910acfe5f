// A bad argument or a lack of descriptors on one rank, or of memory on all, fails the creation everywhere and leaves
// nothing behind. Windows that do open keep no descriptor, and may be left to MPI_Finalize.
// area: rma
// ranks: 3
#include <sys/prctl.h>
#include <sys/resource.h>
#include "windows.h"

int main(void) {
    MPI_Win win;
    void *base;
    start(3);
    OK(prctl(PR_SET_DUMPABLE, 0));
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    exercise(WORLD);
    int descriptors = entries_in("/proc/self/fd");
    CHECK(class_of(MPI_Win_allocate(rank == 1 ? -1 : 8, 1, MPI_INFO_NULL, WORLD, &base, &win)) == MPI_ERR_SIZE);
    CHECK(class_of(MPI_Win_create(&base, 8, rank != 2, MPI_INFO_NULL, WORLD, &win)) == MPI_ERR_DISP);
    CHECK(class_of(MPI_Win_allocate_shared((MPI_Aint)1 << 46, 1, MPI_INFO_NULL, WORLD, &base, &win)) == MPI_ERR_NO_MEM);

    // Room for no, one and two more descriptors makes each step in turn fail. Valgrind only mimics the limit.
    struct rlimit usual, tight;
    OK(getrlimit(RLIMIT_NOFILE, &usual));
    for (int starved = 0; starved < 2 && !under_valgrind(); starved++) {
        for (int room = 0; room < 2 + starved; room++) {
            int spare[3];
            for (int i = 0; i <= room; i++) spare[i] = dup(1);
            for (int i = 0; i <= room; i++) close(spare[i]);
            tight = (struct rlimit){spare[room], usual.rlim_max};
            if (rank == starved) OK(setrlimit(RLIMIT_NOFILE, &tight));
            CHECK(MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &win) != MPI_SUCCESS);
            OK(setrlimit(RLIMIT_NOFILE, &usual));
        }
    }
    for (int i = 0; i < 20; i++) OK(MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &win));
    CHECK(entries_in("/proc/self/fd") == descriptors);
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win));
    return finish();
}
