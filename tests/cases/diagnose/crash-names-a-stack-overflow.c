// One rank recurses without end.
// area: diagnose
// ranks: 2
// exit: 139
// stderr: rank 1 \(\S+, pid \d+\) was killed by SIGSEGV: stack overflow
// stderr: descend \(crash-\S+\.c:\d+\), \d+ times\n.*ulimit -s
#include <mpi.h>
#include <sys/resource.h>
#include "check.h"
#include "crash.h"

static int descend(volatile int *above) {
    volatile int room[64] = {*above + 1};
    return room[0] < 0 ? 0 : descend(room) + room[1];
}

int main(void) {
    start_unguarded();
    OK(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}));
    return rank == 1 ? descend(&rank) : MPI_Finalize();
}
