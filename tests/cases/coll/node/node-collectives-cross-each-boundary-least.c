// With a hierarchy, data crosses each boundary as seldom as it can, for any root and any order or choice of ranks.
// With `flat` it crosses more often. Rank 0 prints the counts of both.
// area: coll
// ranks: 16
// compile: -O2
// valgrind: never, the ranks are many
// flags: --mca coll_board_after_calls 0 --mca pretend_topology "package:2 numa:2 l3:2 core:2"
#include <mpi.h>
#include "check.h"
#include "crossings.h"

enum { SHORT = 8, MEDIUM = 1024, LONG = 96 << 10 };

// The links of a tree that joins all ranks of a communicator, with as few as can be across each boundary.
struct tree { unsigned long long links[BOUNDARIES]; int n; };

static struct tree least_tree(MPI_Comm comm) {
    unsigned own[BOUNDARIES], used[BOUNDARIES], above = 1;
    struct tree tree;
    for (int level = 0; level < BOUNDARIES; level++) own[level] = 1u << (rank >> level);
    OK(MPI_Allreduce(own, used, BOUNDARIES, MPI_UNSIGNED, MPI_BOR, comm) || MPI_Comm_size(comm, &tree.n));
    for (int level = ACROSS_SOCKET; level >= 0; level--) {
        tree.links[level] = __builtin_popcount(used[level]) - above;
        above += tree.links[level];
    }
    return tree;
}

// From `least` to `most` times `bytes` have passed for each link of the tree.
static void expect(MPI_Comm comm, const struct tree *tree, int operation, int bytes, int root, int least, int most) {
    struct crossings got = crossings_of((struct trial){.comm = comm, .operation = operation, .bytes = bytes, .root = root});
    for (int boundary = 0; boundary < BOUNDARIES; boundary++) {
        unsigned long long links = tree->links[boundary], once = links * bytes;
        int is_right = got.bytes[boundary] >= least * once && got.bytes[boundary] <= most * once;
        if (is_right && (bytes > MEDIUM || got.transfers[boundary] == least * links)) continue;
        dprintf(1, "FAIL operation %d of %d bytes on %d ranks, root %d: %llu transfers of %llu bytes for %llu links at boundary %d\n",
                operation, bytes, tree->n, root, got.transfers[boundary], got.bytes[boundary], links, boundary);
        _exit(99);
    }
}

static void check_least(MPI_Comm comm, int step_between_roots) {
    struct tree tree = least_tree(comm);
    expect(comm, &tree, BARRIER, 0, 0, 2, 2);
    for (int i = 0; i < 3; i++) {
        int bytes = (int[]){SHORT, MEDIUM, LONG}[i];
        for (int root = i; root < tree.n; root += step_between_roots) {
            expect(comm, &tree, BCAST, bytes, root, 1, 1);
            expect(comm, &tree, REDUCE, bytes, root, 1, 1);
        }
        expect(comm, &tree, ALLREDUCE, bytes, 0, 2, 2);
    }
    // Each block is broadcast.
    struct crossings gathered = crossings_on(comm, ALLGATHER, MEDIUM);
    for (int boundary = 0; boundary < BOUNDARIES; boundary++) CHECK(gathered.bytes[boundary] == tree.links[boundary] * tree.n * MEDIUM);
    OK(MPI_Comm_free(&comm));
}

static void compare_with_flat(MPI_Comm flat, const char *name, int operation, int bytes) {
    struct crossings both[] = {crossings_on(WORLD, operation, bytes), crossings_on(flat, operation, bytes)};
    CHECK(4 * both[0].transfers[ACROSS_SOCKET] <= both[1].transfers[ACROSS_SOCKET]);
    CHECK(4 * both[0].bytes[ACROSS_SOCKET] <= both[1].bytes[ACROSS_SOCKET]);
    if (rank > 0) return;
    printf("| %s |", name);
    for (int boundary = ACROSS_SOCKET; boundary >= 0; boundary--) {
        if (bytes == 0) printf(" %llu (%llu) |", both[0].transfers[boundary], both[1].transfers[boundary]);
        else printf(" %g (%g) |", (double)both[0].bytes[boundary] / bytes, (double)both[1].bytes[boundary] / bytes);
    }
    printf("\n"), fflush(stdout);
}

// A block with one reader needs no relay: it is read once, where it lies.
static void check_direct(int operation, int readers) {
    struct crossings got = crossings_on(WORLD, operation, MEDIUM);
    for (int boundary = 0; boundary < BOUNDARIES; boundary++) CHECK(got.bytes[boundary] == (readers * MEDIUM << boundary));
}

int main(void) {
    MPI_Comm copy, shuffled, part, flat;
    start(16);
    prepare_trials();
    start_counting();
    OK(MPI_Comm_dup(WORLD, &copy) || MPI_Comm_split(WORLD, 0, noise[rank] % 1000, &shuffled));
    OK(MPI_Comm_split(WORLD, rank % 5 == 1 || rank == 7, -rank, &part));
    check_least(copy, 3), check_least(shuffled, 7), check_least(part, 4);
    check_direct(GATHER, 1), check_direct(SCATTER, 1), check_direct(ALLTOALL, size), check_direct(REDUCE_SCATTER_BLOCK, size);

    flat = duplicate_with(WORLD, KEYS("hierarchy", "flat"));
    compare_with_flat(flat, "Barrier", BARRIER, 0);
    compare_with_flat(flat, "Broadcast, 8 B", BCAST, SHORT), compare_with_flat(flat, "Broadcast, 96 KiB", BCAST, LONG);
    compare_with_flat(flat, "Reduce, 8 B", REDUCE, SHORT), compare_with_flat(flat, "Reduce, 96 KiB", REDUCE, LONG);
    compare_with_flat(flat, "Allreduce, 8 B", ALLREDUCE, SHORT), compare_with_flat(flat, "Allreduce, 96 KiB", ALLREDUCE, LONG);
    OK(MPI_Comm_free(&flat));
    stop_counting();
    end_trials();
    return finish();
}
