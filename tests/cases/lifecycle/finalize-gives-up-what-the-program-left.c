// Finalize ends pending requests of every kind, half-built communicators and open epochs, goes on past callbacks that
// fail, and afterwards touches none of the program's buffers, even though another session makes progress.
// area: lifecycle
// ranks: 2
// valgrind: always
// stderr: warning: deleting attributes in MPI_Finalize failed with MPI_ERR_ARG
// stderr: warning: freeing windows in MPI_Finalize failed with MPI_ERR_SIZE
// stderr: warning: freeing datatypes in MPI_Session_finalize failed with MPI_ERR_COUNT
#include <mpi.h>
#include "holdings.h"

enum { LARGE = 1 << 18, LATE = 9 };

static int callbacks;

static int fail_on_comm(MPI_Comm comm, int key, void *value, void *state) {
    MPI_Comm leaked;
    OK(MPI_Comm_dup(WORLD, &leaked));
    exercise(leaked);
    callbacks++;
    return MPI_ERR_ARG;
}

static int fail_on_window(MPI_Win window, int key, void *value, void *state) { return callbacks++, MPI_ERR_SIZE; }
static int fail_on_type(MPI_Datatype type, int key, void *value, void *state) { return callbacks++, MPI_ERR_COUNT; }
static int copy_on_rank_0(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag) {
    *flag = 0;
    return rank == 0 ? MPI_SUCCESS : MPI_ERR_OTHER;
}
static int never_queried(void *state, MPI_Status *status) { fail(__LINE__, "queried"); }
static int never_freed(void *state) { fail(__LINE__, "freed"); }
static int never_cancelled(void *state, int is_complete) { fail(__LINE__, "cancelled"); }

static void leave_requests(MPI_Comm comm, char *memory) {
    MPI_Request request;
    MPI_Message message;
    MPI_Comm unfinished;
    int other = 1 - rank;
    OK(MPI_Irecv(memory, 1, MPI_CHAR, MPI_ANY_SOURCE, 1, comm, &request));
    OK(MPI_Irecv(memory + 1, 1, MPI_CHAR, other, 1, comm, &request));
    OK(MPI_Request_free(&request));
    OK(MPI_Recv_init(memory + 2, 1, MPI_CHAR, other, 1, comm, &request));
    OK(MPI_Start(&request));
    OK(MPI_Send_init(memory + 3, 1, MPI_CHAR, other, 2, comm, &request));
    OK(MPI_Issend(memory + 3, 1, MPI_CHAR, other, 2, comm, &request));
    OK(MPI_Isend(memory + LARGE, LARGE, MPI_CHAR, other, 2, comm, &request));
    OK(MPI_Isend(memory + LARGE, LARGE, MPI_CHAR, other, 3, comm, &request));
    OK(MPI_Mprobe(other, 3, comm, &message, MPI_STATUS_IGNORE));
    OK(MPI_Comm_idup(comm, &unfinished, &request));
    if (rank == 0) OK(MPI_Iallreduce(MPI_IN_PLACE, memory + 8, LARGE - 8, MPI_BYTE, MPI_BOR, unfinished, &request));
}

static void leave_objects(void) {
    static int cell;
    MPI_Comm parent, half_built;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Win window;
    int key;
    OK(MPI_Comm_dup(WORLD, &parent));
    OK(MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN));
    OK(MPI_Comm_create_keyval(copy_on_rank_0, MPI_COMM_NULL_DELETE_FN, &key, NULL));
    OK(MPI_Comm_set_attr(parent, key, NULL));
    CHECK((MPI_Comm_dup(parent, &half_built) == MPI_SUCCESS) == (rank == 0));
    OK(MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, parent, &window));
    OK(MPI_Comm_free(&parent));
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, window));
    OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, fail_on_window, &key, NULL));
    OK(MPI_Win_set_attr(window, key, NULL));
    OK(MPI_Type_contiguous(2, MPI_INT, &type));
    OK(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, fail_on_type, &key, NULL));
    OK(MPI_Type_set_attr(MPI_INT, key, NULL));
    for (int i = 0; i < 3; i++) {
        OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fail_on_comm, &key, NULL));
        OK(MPI_Comm_set_attr(i ? MPI_COMM_SELF : WORLD, key, NULL));
    }
    OK(MPI_Grequest_start(never_queried, never_freed, never_cancelled, NULL, &request));
}

// Rank 0 closes a session with receives pending, and rank 1 then sends the messages that they were waiting for.
static void expect_buffers_left_alone(void) {
    MPI_Session session;
    MPI_Request request;
    int values[2] = {0, 0}, late = LATE;
    MPI_Comm comm = open_session(&session, "closes early", 2);
    if (rank == 0) {
        OK(MPI_Irecv(&values[0], 1, MPI_INT, 1, 0, comm, &request));
        OK(MPI_Irecv(&values[1], 1, MPI_INT, 1, 0, comm, &request));
        OK(MPI_Request_free(&request));
        OK(MPI_Session_finalize(&session));
    }
    OK(MPI_Barrier(WORLD));
    if (rank == 1) {
        for (int i = 0; i < 2; i++) OK(MPI_Send(&late, 1, MPI_INT, 0, 0, comm));
        OK(MPI_Session_finalize(&session));
    }
    OK(MPI_Barrier(WORLD));
    CHECK(values[0] == 0 && values[1] == 0);
}

int main(void) {
    MPI_Session survivor, session;
    char *memory = calloc(2, LARGE);
    start(2);
    Holdings before = holdings(1);
    MPI_Comm lasting = open_session(&survivor, "survivor", 2);
    expect_buffers_left_alone();

    leave_requests(open_session(&session, "left", 2), memory);
    OK(MPI_Barrier(WORLD));
    OK(MPI_Session_finalize(&session));
    leave_requests(WORLD, memory);
    leave_objects();
    OK(MPI_Finalize());
    CHECK(callbacks == 4);
    free(memory);

    exercise(lasting);
    OK(MPI_Session_finalize(&survivor));
    CHECK(callbacks == 5 && still_holds(before));
    return passed();
}
