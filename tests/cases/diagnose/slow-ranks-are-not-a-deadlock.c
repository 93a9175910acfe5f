// Rank 0 waits while rank 1 is, in turn, in each state from which it can still go on.
// area: diagnose
// ranks: 2
#include <mpi.h>
#include <pthread.h>
#include "check.h"

// Several times what detection takes.
static const int LONG_MICROSECONDS = 1200000;
static MPI_Request promised;

static void meet(MPI_Session *session, const char *tag) {
    MPI_Comm comm = open_session(session, tag, 2);
    OK(MPI_Barrier(comm));
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(session));
}

static void poll_and_give_up(void) {
    MPI_Request request;
    int value, is_done = 0;
    OK(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request));
    for (double end = MPI_Wtime() + LONG_MICROSECONDS * 1e-6; MPI_Wtime() < end; usleep(1000))
        OK(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    OK(MPI_Cancel(&request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void hold_a_lock(void) {
    MPI_Win window;
    int *cell;
    OK(MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, WORLD, &cell, &window));
    if (rank == 1) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
    OK(MPI_Barrier(WORLD));
    if (rank == 0) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
    if (rank == 1) usleep(LONG_MICROSECONDS);
    OK(MPI_Win_unlock(1, window));
    OK(MPI_Win_free(&window));
}

// Rank 0 is stopped after it has claimed a standstill, so its claim outlasts the message that ends it.
static void send_to_a_stopped_rank(void) {
    int pid = getpid();
    OK(MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD));
    if (rank == 0) return OK(MPI_Recv(&pid, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE));
    usleep(LONG_MICROSECONDS / 2);
    OK(kill(pid, SIGSTOP));
    if (fork() == 0) {
        usleep(LONG_MICROSECONDS);
        _exit(kill(pid, SIGCONT));
    }
    usleep(LONG_MICROSECONDS / 20);
    OK(MPI_Send(&pid, 1, MPI_INT, 0, 1, WORLD));
}

static int query(void *state, MPI_Status *status) { return MPI_SUCCESS; }
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

static void *fulfil(void *unused) {
    usleep(LONG_MICROSECONDS);
    OK(MPI_Grequest_complete(promised));
    return unused;
}

// At MPI_THREAD_SINGLE, so that only the request speaks for the thread.
static void await_a_generalized_request(void) {
    pthread_t thread;
    int index;
    OK(MPI_Grequest_start(query, release, cancel, NULL, &promised));
    MPI_Request request = promised;
    OK(pthread_create(&thread, NULL, fulfil, NULL));
    OK(MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE));
    OK(pthread_join(thread, NULL));
}

int main(void) {
    MPI_Session session;
    if (atoi(getenv("PMI_RANK")) == 1) usleep(LONG_MICROSECONDS);
    meet(&session, "before opening");
    if (rank == 1) usleep(LONG_MICROSECONDS);
    meet(&session, "between sessions");
    start(2);
    if (rank == 1) poll_and_give_up();
    hold_a_lock();
    send_to_a_stopped_rank();
    OK(MPI_Barrier(WORLD));
    if (rank == 1) await_a_generalized_request();
    return finish();
}
