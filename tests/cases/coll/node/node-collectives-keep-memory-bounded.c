// Ten thousand communicators stay cheap and right, also once shared memory for them has run out, and freeing gives it back.
// area: coll
// ranks: 2
// valgrind: never, it measures the resident memory
// flags: --mca coll_xhc_priority 100 --mca coll_acoll_priority 100
#include <mpi.h>
#include "check.h"
#include "crossings.h"

enum { COMMUNICATORS = 10000, WITH_LONG_DATA = 40, LONG = 300 << 10 };

static long resident_kib(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static int uses_shared_memory(MPI_Comm comm, int bytes) {
    struct crossings moved = crossings_on(comm, ALLREDUCE, bytes);
    return moved.bytes[WITHIN_L3] + moved.bytes[ACROSS_L3] + moved.bytes[ACROSS_NUMA] + moved.bytes[ACROSS_SOCKET] > 0;
}

int main(void) {
    static MPI_Comm comms[COMMUNICATORS];
    start(2);
    prepare_trials();
    long at_first = resident_kib();
    for (int i = 0; i < COMMUNICATORS; i++) OK(MPI_Comm_dup(WORLD, &comms[i]));
    CHECK(resident_kib() - at_first < COMMUNICATORS);
    for (int i = 0; i < COMMUNICATORS; i++) exercise(comms[i]);
    CHECK(resident_kib() - at_first < 2 * COMMUNICATORS);

    start_counting();
    CHECK(uses_shared_memory(comms[0], 8) && !uses_shared_memory(comms[COMMUNICATORS - 1], 8));
    for (int i = 0; i < WITH_LONG_DATA; i++) uses_shared_memory(comms[i], LONG), crossings_on(comms[i], ALLTOALL, 9000);
    CHECK(resident_kib() - at_first < 2 * COMMUNICATORS + (32 << 10));

    for (int i = 0; i < COMMUNICATORS; i++) OK(MPI_Comm_free(&comms[rank ? i : COMMUNICATORS - 1 - i]));
    for (int again = 0; again < 300; again++) {
        MPI_Comm comm;
        OK(MPI_Comm_dup(WORLD, &comm));
        CHECK(uses_shared_memory(comm, again % 10 ? 8 : LONG));
        OK(MPI_Comm_free(&comm));
    }
    stop_counting();
    end_trials();
    return finish();
}
