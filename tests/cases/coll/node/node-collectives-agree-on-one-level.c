// Within a node each collective is right in every form, for every root, in place, with gaps in the data, with operations
// that do not commute, and at the sizes on either side of each limit. Other cases include this one.
// area: coll
// ranks: 2 3
// compile: -O2
// within: 300
// valgrind: never, it would take an hour
// flags: --mca coll_base_verbose 1
// stderr: tutti: allreduce of .* ranks: component xhc, algorithm flat
// stderr: tutti: bcast of .* ranks: component xhc, algorithm pipeline
// stderr: tutti: reduce of .* ranks: component xhc, algorithm slices
// stderr: tutti: allgather of .* ranks: component acoll, algorithm cico
// stderr: tutti: alltoall of .* (3 ranks: component acoll, algorithm pipeline|2 ranks: component tuned)
#include <mpi.h>
#include <time.h>
#include "check.h"
#include "collective_trials.h"

// For all ranks' data together.
#ifndef BUDGET
#define BUDGET (4 << 20)
#endif

// Many ranks make each call slow, so their cases run one trial in this many. It shares no factor with the choices' numbers.
#ifndef THINNING
#define THINNING 1
#endif

static int serial;

// The same on all ranks of a communicator.
static int pick(int choices) {
    static unsigned within_trial, of_trial;
    within_trial = of_trial == (unsigned)serial ? within_trial + 1 : 0, of_trial = serial;
    return noise[serial * 8 + within_trial] % choices;
}

static struct trial any_trial(MPI_Comm comm, int operation, int bytes) {
    struct trial t = {.comm = comm, .operation = operation, .bytes = bytes};
    OK(MPI_Comm_size(comm, &t.n));
    serial++;
    t.root = pick(t.n), t.in_place = pick(3) == 0, t.style = pick(STYLES);
    t.form = pick(8) == 0 ? PERSISTENT : pick(3) == 0 ? NONBLOCKING : BLOCKING;
    return t;
}

static void run(struct trial t) {
    begin(&t, serial);
    await(&t);
    for (int again = 0; t.form == PERSISTENT && again < 2; again++) repeat(&t);
    discard(&t);
}

static void sample(struct trial t) {
    if (serial % THINNING == 0) run(t);
}

static void every_combination(MPI_Comm comm, int operation, int bytes) {
    for (int choice = 0; choice < FORMS * STYLES * 2; choice++) {
        struct trial t = any_trial(comm, operation, bytes);
        t.form = choice % FORMS, t.style = choice / FORMS % STYLES, t.in_place = choice / FORMS / STYLES;
        sample(t);
    }
}

static void every_root(MPI_Comm comm, int n, int operation, int bytes) {
    for (int root = 0; root < n; root++) {
        struct trial t = any_trial(comm, operation, bytes);
        t.root = root;
        if (operation == BCAST || operation == REDUCE) run(t);
        else sample(t);
    }
}

// Limits are powers of two, or those less a header. Dense data has ways of its own, so each limit is tried with it.
static void every_limit(MPI_Comm comm, int n, int operation) {
    struct trial kind = {.operation = operation};
    int largest = BUDGET / n / (sends_many(&kind) || receives_many(&kind) ? (n + 1) / 2 : 1);
    for (int limit = 0; limit <= largest; limit = limit < 64 ? limit + 8 : limit == 128 ? 240 : limit == 240 ? 256 : 2 * limit) {
        struct trial plain = any_trial(comm, operation, limit + 1);
        plain.style = PLAIN;
        if (limit >= 240 && !is_uneven(&plain)) run(plain);
        else sample(plain);
        sample(any_trial(comm, operation, limit));
        if (limit <= largest / 8) sample(any_trial(comm, operation, limit * 3 / 2 + 5));
    }
}

// Requests of all kinds are under way during blocking calls, and each rank awaits them in its own order.
static void many_at_once(MPI_Comm comm, int me) {
    struct trial trials[2 * OPERATIONS];
    int count = sizeof trials / sizeof *trials;
    for (int i = 0; i < count; i++) {
        trials[i] = any_trial(comm, i % OPERATIONS, (int[]){4, 300, 5000, 20, 40000 / THINNING}[i % 5]);
        trials[i].form = i % FORMS;
        begin(&trials[i], serial);
    }
    for (int i = 0; i < count; i++) await(&trials[(me % 2 ? i + me : count - 1 - i + me) % count]);
    for (int i = 0; i < count; i++) discard(&trials[i]);
}

// A root may run ahead of a late rank, but must not overwrite what that has yet to read.
static void ahead_of_a_late_rank(MPI_Comm comm, int me, int n, int operation, int bytes) {
    if (me == (operation == BCAST || operation == SCATTER ? n - 1 : 0)) usleep(3000);
    for (int i = 0; i < 20; i++) {
        struct trial t = any_trial(comm, operation, bytes);
        t.form = BLOCKING, t.root = 0;
        run(t);
    }
}

// On a clock that all ranks share.
static double now(void) {
    struct timespec time;
    OK(clock_gettime(CLOCK_MONOTONIC, &time));
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void barriers_wait_for_all(MPI_Comm comm, int me, int n) {
    MPI_Request persistent, request;
    OK(MPI_Barrier_init(comm, MPI_INFO_NULL, &persistent));
    for (int turn = 0; turn < FORMS * n; turn += THINNING) {
        if (me == turn / FORMS) usleep(500);
        double entered = now(), last;
        if (turn % FORMS == BLOCKING) OK(MPI_Barrier(comm));
        else if (turn % FORMS == NONBLOCKING) OK(MPI_Ibarrier(comm, &request) || MPI_Wait(&request, MPI_STATUS_IGNORE));
        else OK(MPI_Start(&persistent) || MPI_Wait(&persistent, MPI_STATUS_IGNORE));
        double left = now();
        OK(MPI_Allreduce(&entered, &last, 1, MPI_DOUBLE, MPI_MAX, comm));
        CHECK(entered <= last && last <= left);
    }
    OK(MPI_Request_free(&persistent));
}

static void sums_round_alike(MPI_Comm comm, int me, int count) {
    double *terms = malloc(3 * count * sizeof(double)), *sum = terms + count, *other = sum + count;
    for (int i = 0; i < count; i++) terms[i] = 1e9 / (noise[me * 131 + i] % 99991 + 1);
    OK(MPI_Allreduce(terms, sum, count, MPI_DOUBLE, MPI_SUM, comm));
    OK(MPI_Allreduce(terms, other, count, MPI_DOUBLE, MPI_SUM, comm));
    CHECK(memcmp(sum, other, count * sizeof(double)) == 0);
    OK(MPI_Bcast(other, count, MPI_DOUBLE, 0, comm));
    CHECK(memcmp(sum, other, count * sizeof(double)) == 0);
    free(terms);
}

static void try_out(MPI_Comm comm, int is_thorough) {
    int me, n;
    OK(MPI_Comm_rank(comm, &me) || MPI_Comm_size(comm, &n));
    serial = 0;
    for (int operation = 0; operation < OPERATIONS; operation++) {
        for (int i = 0; i < 3; i++) {
            int bytes = (int[]){12, 700, 70001}[i];
            if (operation < ROOTED && is_thorough && (i < 2 || THINNING == 1)) every_root(comm, n, operation, bytes);
            if (is_thorough && bytes * n * n <= BUDGET / 4) every_combination(comm, operation, bytes);
            else if (operation < ALLGATHER || bytes * n * n <= 4 * BUDGET) run(any_trial(comm, operation, bytes));
        }
        if (is_thorough) every_limit(comm, n, operation);
        if (is_thorough && operation < ROOTED && !is_uneven(&(struct trial){.operation = operation}))
            ahead_of_a_late_rank(comm, me, n, operation, operation % 2 ? 8 : 3000);
    }
    ahead_of_a_late_rank(comm, me, n, BCAST, 8);
    if (is_thorough || THINNING == 1) many_at_once(comm, me);
    barriers_wait_for_all(comm, me, n);
    for (int count = 3; count < 30000; count *= 20) sums_round_alike(comm, me, count);
}

int main(void) {
    MPI_Comm shuffled, part;
    start(0);
    prepare_trials();
    try_out(WORLD, 1);
    OK(MPI_Comm_split(WORLD, 0, noise[rank] % 1000, &shuffled) || MPI_Comm_split(WORLD, rank % 3 == 1, -rank, &part));
    try_out(shuffled, 0);
    OK(MPI_Comm_free(&shuffled));
    try_out(part, 0);
    OK(MPI_Comm_free(&part));
    end_trials();
    return finish();
}
