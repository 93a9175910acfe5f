// 10,000 sessions, each with collectives and with other parameters than the last, keep memory, descriptors, mappings
// and threads flat. So do sessions of several threads, while the ranks drift apart and a parameter file changes.
// area: lifecycle
// ranks: 2
// within: 600
#include <mpi.h>
#include <pthread.h>
#include "holdings.h"

enum { THREADS = 3, SLACK_BYTES = 64 << 10 };

static MPI_Comm open_tagged(MPI_Session *session, const char *tag) {
    MPI_Group group;
    MPI_Comm comm;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, session));
    OK(MPI_Group_from_session_pset(*session, "mpi://WORLD", &group));
    OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    OK(MPI_Group_free(&group));
    return comm;
}

// Whether a message of 1000 bytes is sent before its receive is posted.
static int sends_eagerly(MPI_Comm comm) {
    char out[1000] = {0}, in[1000];
    MPI_Request request;
    int me, is_sent;
    OK(MPI_Comm_rank(comm, &me));
    OK(MPI_Isend(out, sizeof out, MPI_CHAR, me, 0, comm, &request));
    OK(MPI_Test(&request, &is_sent, MPI_STATUS_IGNORE));
    OK(MPI_Recv(in, sizeof in, MPI_CHAR, me, 0, comm, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return is_sent;
}

// Leaves a receive, and now and then a window and the communicator, for the session to clean up.
static void use_and_close(MPI_Session *session, MPI_Comm comm, int cycle) {
    static int never_written, exposed;
    MPI_Request request;
    MPI_Win window;
    exercise(comm);
    OK(MPI_Irecv(&never_written, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &request));
    if (cycle % 25 == 0) OK(MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, comm, &window));
    if (cycle % 3) OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(session));
    if (cycle % 100 == 50 * rank) usleep(2000);
}

static void cycle_alone(int cycles) {
    const char *algorithms[] = {"auto", "recursive_doubling", "linear", "ring", "rabenseifner"};
    for (int cycle = 0; cycle < cycles; cycle++) {
        MPI_Session session;
        int is_eager = (cycle + rank) % 2;
        setenv("TUTTI_COLL_ALLREDUCE_ALGORITHM", algorithms[cycle % 5], 1);
        setenv("TUTTI_SHM_SINGLE_COPY", cycle % 2 ? "true" : "false", 1);
        setenv("TUTTI_SHM_EAGER_LIMIT", is_eager ? "4KiB" : "100", 1);
        MPI_Comm comm = open_session(&session, "alone", 2);
        CHECK(sends_eagerly(comm) == is_eager);
        use_and_close(&session, comm, cycle);
    }
}

static int cycles_per_thread;

static void *cycle_among_threads(void *tag) {
    char draft[32];
    snprintf(draft, sizeof draft, "draft-%d-%s", rank, (char *)tag);
    for (int cycle = 0; cycle < cycles_per_thread; cycle++) {
        MPI_Session session;
        if (cycle % 10 == 0) {
            FILE *file = fopen(draft, "w");
            CHECK(file && fprintf(file, "shm_eager_limit = %d\nwait_spin_microseconds = %d\n", cycle, cycle % 30) > 0);
            OK(fclose(file));
            OK(rename(draft, "parameters"));
        }
        MPI_Comm comm = open_tagged(&session, tag);
        use_and_close(&session, comm, cycle);
    }
    return NULL;
}

static void cycle_in_threads(int cycles) {
    char *tags[THREADS] = {"a", "b", "c"};
    pthread_t threads[THREADS];
    unsetenv("TUTTI_COLL_ALLREDUCE_ALGORITHM");
    unsetenv("TUTTI_SHM_EAGER_LIMIT");
    setenv("TUTTI_PARAM_FILE", "parameters", 1);
    cycles_per_thread = cycles / THREADS;
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, cycle_among_threads, tags[i]));
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
}

static void expect_flat(void (*run)(int), int cycles) {
    run(under_valgrind() ? 3 : 600);
    Holdings before = holdings(1);
    long heap = heap_in_use();
    run(under_valgrind() ? 30 : cycles);
    CHECK(still_holds(before));
    CHECK(heap_in_use() - heap < SLACK_BYTES);
}

int main(void) {
    expect_flat(cycle_alone, 10000);
    expect_flat(cycle_in_threads, 3000);
    // An open session keeps the runtime alive, so now each of the others must clean up after itself.
    MPI_Session anchor;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &anchor));
    expect_flat(cycle_in_threads, 3000);
    OK(MPI_Session_finalize(&anchor));
    return passed();
}
