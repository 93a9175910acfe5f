// UCC's set-up waits for no rank outside the communicator, blocks no nonblocking call, and is safe from several threads.
// A rank that waits for a message keeps UCC moving, and one that waits in UCC for a slow rank is in no deadlock.
// area: coll
// ranks: 3
// library: ucc
// valgrind: never, UCX is not clean under it
// flags: --mca coll_ucc_enable 1
// flags: --mca coll_ucc_enable 1 --mca coll_han_priority 90 --mca pretend_nodes 2
#include <mpi.h>
#include <pthread.h>
#include "check.h"
#include "ucc_spy.h"

enum { CALLS = 8, LARGE = 100000 };

static void session_without_the_last_rank(void) {
    MPI_Session session;
    MPI_Group all, two;
    MPI_Comm comm;
    int member;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &all));
    OK(MPI_Group_excl(all, 1, (int[]){2}, &two));
    OK(MPI_Group_rank(two, &member));
    if (member != MPI_UNDEFINED) {
        OK(MPI_Comm_create_from_group(two, "two", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm));
        exercise(comm);
        CHECK(spy()->posts == 3);
    }
    OK(MPI_Session_finalize(&session));
}

// Rank 1 starts its calls only after rank 0 has, and rank 0 is in MPI_Recv until rank 1 has finished them.
static void nonblocking_calls_first(void) {
    static int data[CALLS][LARGE];
    MPI_Request requests[CALLS];
    if (rank == 1) OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    for (int call = 0; call < CALLS; call++) {
        int count = call % 2 ? LARGE : 1;
        data[call][count - 1] = call + rank;
        OK(MPI_Iallreduce(MPI_IN_PLACE, data[call], count, MPI_INT, MPI_SUM, WORLD, &requests[call]));
    }
    if (rank == 0) OK(MPI_Sendrecv(NULL, 0, MPI_INT, 1, 0, NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
    if (rank == 1) OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD));
    for (int call = 0; call < CALLS; call++) CHECK(data[call][call % 2 ? LARGE - 1 : 0] == 3 * call + 3);
}

static void persistent_calls_in_any_order(void) {
    MPI_Request requests[3];
    int in[3] = {1, 2, 3}, out[3];
    for (int i = 0; i < 3; i++) OK(MPI_Allreduce_init(&in[i], &out[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[i]));
    for (int round = 0; round < 2; round++) {
        memset(out, 0, sizeof out);
        for (int i = 0; i < 3; i++) OK(MPI_Start(&requests[(i + rank + round) % 3]));
        OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
        CHECK(out[0] == 3 && out[1] == 6 && out[2] == 9);
    }
    for (int i = 0; i < 3; i++) OK(MPI_Request_free(&requests[i]));
}

static void *exercise_often(void *comm) {
    for (int round = 0; round < 5; round++) exercise(*(MPI_Comm *)comm);
    return NULL;
}

static void threads(void) {
    MPI_Comm comms[3];
    pthread_t workers[3];
    for (int i = 0; i < 3; i++) OK(MPI_Comm_dup(WORLD, &comms[i]));
    for (int i = 0; i < 3; i++) OK(pthread_create(&workers[i], NULL, exercise_often, &comms[(i + rank) % 3]));
    for (int i = 0; i < 3; i++) OK(pthread_join(workers[i], NULL));
}

int main(void) {
    session_without_the_last_rank();
    start_threaded(3);
    int before = spy()->posts;
    nonblocking_calls_first();
    CHECK(spy()->posts >= before + CALLS);
    persistent_calls_in_any_order();
    threads();
    exercise(WORLD);
    if (rank == 2) usleep(1500000);
    exercise(WORLD);
    return finish();
}
