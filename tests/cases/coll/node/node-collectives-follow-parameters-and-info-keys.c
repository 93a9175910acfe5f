// The hierarchy, chunk size and copy-in limit of xhc come from parameters and info keys, for all operations or for one.
// A key beats a parameter, and within each kind the setting for one operation beats that for all.
// area: coll
// ranks: 4
// valgrind: never, the data is large
// flags: --mca coll_xhc_priority 100 --mca pretend_topology "package:2 core:2" --mca shm_single_copy 0 --mca coll_xhc_chunk_size 8KiB --mca coll_xhc_cico_max 16KiB --mca coll_xhc_reduce_hierarchy flat --mca coll_xhc_allreduce_chunk_size 4KiB --mca coll_xhc_allreduce_cico_max 0
// stderr: warning: ignoring bad value "cellar" for info key ompi_comm_coll_xhc_hierarchy: it takes
// stderr: warning: rank 1 has other settings for xhc or acoll than a rank on its node
#include <mpi.h>
#include "check.h"
#include "crossings.h"

enum { KIB = 1024, SHORT = 16 * KIB, LONG = 128 * KIB };

static int pieces(MPI_Comm comm, int operation, int bytes) { return crossings_on(comm, operation, bytes).transfers[ACROSS_SOCKET]; }

// Without groups, two ranks of the other socket deal with each rank, where one would do.
static int is_flat(MPI_Comm comm, int operation) { return pieces(comm, operation, 8) > (operation == BCAST || operation == REDUCE ? 1 : 2); }

// What `pieces` gives for a duplicate of the world with these keys.
static int pieces_with(const char *const *keys, int operation, int bytes) {
    MPI_Comm comm = duplicate_with(WORLD, keys);
    int count = pieces(comm, operation, bytes);
    OK(MPI_Comm_free(&comm));
    return count;
}

static void check_flatness(MPI_Comm comm, int barrier, int bcast, int reduce, int allreduce) {
    CHECK(is_flat(comm, BARRIER) == barrier && is_flat(comm, BCAST) == bcast);
    CHECK(is_flat(comm, REDUCE) == reduce && is_flat(comm, ALLREDUCE) == allreduce);
    OK(MPI_Comm_free(&comm));
}

static void check_hierarchies(void) {
    check_flatness(duplicate_with(WORLD, KEYS(NULL)), 0, 0, 1, 0);
    check_flatness(duplicate_with(WORLD, KEYS("hierarchy", "flat")), 1, 1, 1, 1);
    check_flatness(duplicate_with(WORLD, KEYS("hierarchy", " Socket ")), 0, 0, 0, 0);
    check_flatness(duplicate_with(WORLD, KEYS("hierarchy", "[0..1]+[2,3]")), 0, 0, 0, 0);
    check_flatness(duplicate_with(WORLD, KEYS("hierarchy", "cellar")), 0, 0, 1, 0);
    check_flatness(duplicate_with(WORLD, KEYS("barrier_hierarchy", "flat", "reduce_hierarchy", "node:2")), 1, 0, 0, 0);
    check_flatness(duplicate_with(WORLD, KEYS("bcast_hierarchy", "socket", "hierarchy", "flat")), 1, 0, 1, 1);
    check_flatness(duplicate_with(WORLD, KEYS("allreduce_hierarchy", "flat")), 0, 0, 1, 1);
    check_flatness(duplicate_with(WORLD, rank == 1 ? KEYS("hierarchy", "flat") : KEYS(NULL)), 0, 0, 0, 0);
}

static void check_sizes(void) {
    CHECK(pieces(WORLD, BCAST, SHORT) == 1 && pieces(WORLD, BCAST, SHORT + 1) == 3 && pieces(WORLD, BCAST, LONG) == 16);
    CHECK(pieces_with(KEYS("chunk_size", "2KiB"), BCAST, LONG) == 64);
    CHECK(pieces_with(KEYS("bcast_chunk_size", "32KiB", "chunk_size", "2KiB"), BCAST, LONG) == 4);
    CHECK(pieces_with(KEYS("reduce_chunk_size", "2KiB"), BCAST, LONG) == 16);
    CHECK(pieces_with(KEYS("cico_max", "1KiB"), BCAST, SHORT) == 2);
    CHECK(pieces_with(KEYS("bcast_cico_max", "128KiB", "cico_max", "0"), BCAST, LONG) == 1);

    // How many pieces a chunk of a reduction makes is up to the algorithm.
    CHECK(pieces(WORLD, ALLREDUCE, LONG) == 2 * pieces_with(KEYS("chunk_size", "8KiB"), ALLREDUCE, LONG));
    CHECK(pieces(WORLD, ALLREDUCE, LONG) == 4 * pieces_with(KEYS("allreduce_chunk_size", "16KiB"), ALLREDUCE, LONG));
    CHECK(pieces(WORLD, ALLREDUCE, SHORT) > pieces_with(KEYS("allreduce_cico_max", "16KiB"), ALLREDUCE, SHORT));
    CHECK(pieces(WORLD, REDUCE, LONG) * 2 == pieces_with(KEYS("reduce_chunk_size", "4KiB"), REDUCE, LONG));
    CHECK(pieces(WORLD, REDUCE, SHORT) < pieces_with(KEYS("reduce_cico_max", "0", "chunk_size", "1KiB"), REDUCE, SHORT));
}

static int reports_hierarchy(MPI_Comm comm) {
    MPI_Info info;
    char value[16];
    int len = sizeof value, is_found;
    OK(MPI_Comm_get_info(comm, &info) || MPI_Info_get_string(info, "ompi_comm_coll_xhc_hierarchy", &len, value, &is_found));
    OK(MPI_Info_free(&info));
    return is_found && strcmp(value, "flat") == 0;
}

// Keys count until the first collective call, and a communicator reports only those that do. No child inherits them.
static void check_moments(void) {
    MPI_Info flat = info_with(KEYS("hierarchy", "flat"));
    MPI_Comm early, late, child, split;
    OK(MPI_Comm_dup(WORLD, &early) || MPI_Comm_set_info(early, flat) || MPI_Comm_dup(early, &child));
    OK(MPI_Comm_dup(WORLD, &late) || MPI_Barrier(late) || MPI_Comm_set_info(late, flat));
    OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, flat, &split) || MPI_Info_free(&flat));
    CHECK(reports_hierarchy(early) && reports_hierarchy(split) && !reports_hierarchy(late) && !reports_hierarchy(child));
    check_flatness(early, 1, 1, 1, 1);
    check_flatness(split, 1, 1, 1, 1);
    check_flatness(late, 0, 0, 1, 0);
    check_flatness(child, 0, 0, 1, 0);
}

int main(void) {
    start(4);
    prepare_trials();
    start_counting();
    check_hierarchies();
    check_sizes();
    check_moments();
    stop_counting();
    end_trials();
    return finish();
}
