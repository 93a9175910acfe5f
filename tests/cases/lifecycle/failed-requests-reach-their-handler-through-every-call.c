// Every kind of failed request, through every call that completes or inspects one, reaches the handler of its own
// communicator once, whether or not that has been freed. Calls with an array of statuses return MPI_ERR_IN_STATUS.
// area: lifecycle
// ranks: 2
// valgrind: always
#include <mpi.h>
#include "check.h"

enum { RECEIVE, LARGE_RECEIVE, PERSISTENT_RECEIVE, MATCHED_RECEIVE, EXCHANGE, BROADCAST, PERSISTENT_BROADCAST, KINDS };
enum { WAIT, TEST, GET, WAITANY, TESTANY, GETANY, WAITALL, TESTALL, GETALL, WAITSOME, TESTSOME, GETSOME, CALLS };
enum { LARGE = 20000, FAILING = 1 };

static MPI_Comm expected;
static int handled;
static int data[2 * LARGE];

static void handler(MPI_Comm *comm, int *code, ...) {
    CHECK(*comm == expected && class_of(*code) == MPI_ERR_TRUNCATE);
    handled++;
}

// Rank 0 sends twice as much as rank 1 has room for.
static MPI_Request begin(int kind, MPI_Comm comm) {
    MPI_Request request;
    MPI_Message message;
    int count = (kind == LARGE_RECEIVE ? LARGE : 1) * (rank == 0 ? 2 : 1);
    if (kind == BROADCAST) {
        OK(MPI_Ibcast(data, count, MPI_INT, 0, comm, &request));
    } else if (kind == PERSISTENT_BROADCAST) {
        OK(MPI_Bcast_init(data, count, MPI_INT, 0, comm, MPI_INFO_NULL, &request));
    } else if (rank == 0) {
        OK(MPI_Isend(data, count, MPI_INT, 1, 0, comm, &request));
    } else if (kind == PERSISTENT_RECEIVE) {
        OK(MPI_Recv_init(data, count, MPI_INT, 0, 0, comm, &request));
    } else if (kind == MATCHED_RECEIVE) {
        OK(MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE));
        OK(MPI_Imrecv(data, count, MPI_INT, &message, &request));
    } else if (kind == EXCHANGE) {
        OK(MPI_Isendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, data, count, MPI_INT, 0, 0, comm, &request));
    } else {
        OK(MPI_Irecv(data, count, MPI_INT, 0, 0, comm, &request));
    }
    if (kind == PERSISTENT_BROADCAST || (kind == PERSISTENT_RECEIVE && rank == 1)) OK(MPI_Start(&request));
    return request;
}

// The first request is inactive and on another communicator, whose handler is fatal.
static void expect_failure(int call, MPI_Request requests[2]) {
    MPI_Status statuses[2] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
    MPI_Request *failing = &requests[FAILING];
    int code = MPI_SUCCESS, done = 0, index = -1, indices[2];
    while (!done) {
        CHECK(code == MPI_SUCCESS);
        switch (call) {
        case WAIT: done = 1, code = MPI_Wait(failing, statuses); break;
        case TEST: code = MPI_Test(failing, &done, statuses); break;
        case GET: code = MPI_Request_get_status(*failing, &done, statuses); break;
        case WAITANY: done = 1, code = MPI_Waitany(2, requests, &index, statuses); break;
        case TESTANY: code = MPI_Testany(2, requests, &index, &done, statuses); break;
        case GETANY: code = MPI_Request_get_status_any(2, requests, &index, &done, statuses); break;
        case WAITALL: done = 1, code = MPI_Waitall(2, requests, statuses); break;
        case TESTALL: code = MPI_Testall(2, requests, &done, statuses); break;
        case GETALL: code = MPI_Request_get_status_all(2, requests, &done, statuses); break;
        case WAITSOME: code = MPI_Waitsome(2, requests, &done, indices, statuses); break;
        case TESTSOME: code = MPI_Testsome(2, requests, &done, indices, statuses); break;
        case GETSOME: code = MPI_Request_get_status_some(2, requests, &done, indices, statuses); break;
        }
    }
    CHECK(done == 1 && handled == 1);
    CHECK(class_of(code) == (call >= WAITALL ? MPI_ERR_IN_STATUS : MPI_ERR_TRUNCATE));
    if (call >= WAITSOME) CHECK(indices[0] == FAILING && class_of(statuses[0].MPI_ERROR) == MPI_ERR_TRUNCATE);
    else if (call >= WAITALL) CHECK(!statuses[0].MPI_ERROR && class_of(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE);
    else if (call >= WAITANY) CHECK(index == FAILING);
    handled = 0;
    int has_only_looked = call == GET || call == GETANY || call == GETALL || call == GETSOME;
    if (has_only_looked) expect_failure(WAIT, requests);
}

int main(void) {
    MPI_Errhandler errhandler;
    MPI_Request requests[2];
    start(2);
    OK(MPI_Comm_create_errhandler(handler, &errhandler));
    OK(MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, WORLD, &requests[0]));
    for (int combination = 0; combination < KINDS * CALLS * 2; combination++) {
        int kind = combination % KINDS, call = combination / KINDS % CALLS, frees_first = combination / KINDS / CALLS;
        MPI_Comm comm;
        OK(MPI_Comm_dup(WORLD, &comm));
        OK(MPI_Comm_set_errhandler(comm, errhandler));
        expected = comm;
        requests[FAILING] = begin(kind, comm);
        if (frees_first) OK(MPI_Comm_free(&comm));
        if (rank == 0) OK(MPI_Wait(&requests[FAILING], MPI_STATUS_IGNORE));
        else expect_failure(call, requests);
        int is_persistent = kind == PERSISTENT_BROADCAST || (kind == PERSISTENT_RECEIVE && rank == 1);
        CHECK((requests[FAILING] != MPI_REQUEST_NULL) == is_persistent);
        if (is_persistent) OK(MPI_Request_free(&requests[FAILING]));
        if (!frees_first) OK(MPI_Comm_free(&comm));
    }
    OK(MPI_Request_free(&requests[0]));
    OK(MPI_Errhandler_free(&errhandler));
    return finish();
}
