// Long messages, windows and MPI_Intercomm_create work across jobs, also between two that have never met.
// area: spawn
// ranks: 1 3
// flags: none
// flags: --check
// flags: --profile profile.html
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "family.h"

enum { LONG = 300000 };

static void pass_long_messages(MPI_Comm comm, int me, int n) {
    static int out[LONG], in[LONG];
    for (int i = 0; i < LONG; i++) out[i] = i + me;
    int left = (me + n - 1) % n;
    OK(MPI_Sendrecv(out, LONG, MPI_INT, (me + 1) % n, 0, in, LONG, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE));
    for (int i = 0; i < LONG; i++) CHECK(in[i] == i + left);
    OK(MPI_Allreduce(out, in, LONG, MPI_INT, MPI_SUM, comm));
    for (int i = 0; i < LONG; i++) CHECK(in[i] == i * n + n * (n - 1) / 2);
}

static void use_window(MPI_Comm comm, int me, int n, int is_allocated) {
    int own[2], *base = own, one = 1;
    MPI_Win window;
    if (is_allocated) OK(MPI_Win_allocate(sizeof own, sizeof(int), MPI_INFO_NULL, comm, &base, &window));
    if (!is_allocated) OK(MPI_Win_create(own, sizeof own, sizeof(int), MPI_INFO_NULL, comm, &window));
    base[0] = base[1] = 0;
    OK(MPI_Win_fence(0, window));
    OK(MPI_Put(&me, 1, MPI_INT, (me + 1) % n, 0, 1, MPI_INT, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    for (int target = 0; target < n; target++) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window));
        OK(MPI_Accumulate(&one, 1, MPI_INT, target, 1, 1, MPI_INT, MPI_SUM, window));
        OK(MPI_Win_unlock(target, window));
    }
    OK(MPI_Win_fence(0, window));
    CHECK(base[0] == (me + n - 1) % n && base[1] == n);
    OK(MPI_Win_free(&window));
}

static MPI_Comm merge(MPI_Comm other, int high) {
    MPI_Comm merged;
    int me, n;
    OK(MPI_Intercomm_merge(other, high, &merged));
    OK(MPI_Comm_rank(merged, &me));
    OK(MPI_Comm_size(merged, &n));
    exercise(merged);
    pass_long_messages(merged, me, n);
    use_window(merged, me, n, 0);
    use_window(merged, me, n, 1);
    return merged;
}

int main(int argc, char **argv) {
    MPI_Comm bridge = MPI_COMM_NULL, elders = MPI_COMM_NULL, children, all;
    start(0);
    int is_younger = is_role(argc, argv, "younger");
    if (!is_younger) elders = argc > 1 ? merge(parent(), 1) : merge(children = spawn(argv[0], "elder", 2, WORLD), 0);
    if (is_younger) bridge = parent();
    if (argc == 1 && rank == 0) bridge = spawn(argv[0], "younger", 1, SELF);
    OK(MPI_Intercomm_create(is_younger ? WORLD : elders, 0, bridge, 0, 5, &all));
    MPI_Comm merged = merge(all, is_younger);
    OK(MPI_Comm_free(&merged));
    OK(MPI_Comm_free(&all));
    if (!is_younger) OK(MPI_Comm_free(&elders));
    // Children need not free their parent.
    if (argc == 1) OK(MPI_Comm_free(&children));
    if (argc == 1 && rank == 0) OK(MPI_Comm_free(&bridge));
    return argc > 1 ? MPI_Finalize() : finish();
}
