// The calls on arrays skip null and inactive requests, and their get_status forms leave requests as they are.
// area: p2p
// ranks: 1
#include <mpi.h>
#include "check.h"

enum { N = 5 };
static MPI_Request requests[N];
static MPI_Status statuses[N];
static int values[N], indices[N], count, which, flag;

static void deliver(int tag) { OK(MPI_Send(&tag, 1, MPI_INT, 0, tag, WORLD)); }

static int is_empty(MPI_Status status) {
    OK(MPI_Get_count(&status, MPI_INT, &count));
    return status.MPI_SOURCE == MPI_ANY_SOURCE && status.MPI_TAG == MPI_ANY_TAG && !status.MPI_ERROR && count == 0;
}

static void none_is_active(void) {
    memset(statuses, 1, sizeof statuses);
    OK(MPI_Waitany(N, requests, &which, statuses));
    CHECK(which == MPI_UNDEFINED && is_empty(statuses[0]));
    OK(MPI_Testany(N, requests, &which, &flag, statuses));
    CHECK(which == MPI_UNDEFINED && flag);
    OK(MPI_Waitsome(N, requests, &count, indices, statuses));
    CHECK(count == MPI_UNDEFINED);
    OK(MPI_Waitall(N, requests, statuses));
    for (int i = 0; i < N; i++) CHECK(is_empty(statuses[i]));
    OK(MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE));
}

static void failures_are_in_the_statuses(void) {
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    for (int i = 0; i < 4; i++) OK(MPI_Irecv(values + i, i != 1, MPI_INT, 0, i, WORLD, requests + i));
    for (int i = 0; i < 3; i++) deliver(i);
    CHECK(MPI_Request_get_status(requests[1], &flag, statuses) == MPI_ERR_TRUNCATE && flag);
    CHECK(MPI_Request_get_status_some(4, requests, &count, indices, statuses) == MPI_ERR_IN_STATUS && count == 3);
    memset(statuses, 1, sizeof statuses);
    CHECK(MPI_Waitall(4, requests, statuses) == MPI_ERR_IN_STATUS);
    const int expected[] = {MPI_SUCCESS, MPI_ERR_TRUNCATE, MPI_SUCCESS, MPI_ERR_PENDING};
    for (int i = 0; i < 4; i++) CHECK(statuses[i].MPI_ERROR == expected[i] && (requests[i] == MPI_REQUEST_NULL) == (i < 3));
    OK(MPI_Cancel(requests + 3));
    OK(MPI_Wait(requests + 3, statuses));
    OK(MPI_Test_cancelled(statuses, &flag));
    CHECK(flag);

    OK(MPI_Irecv(values, 1, MPI_INT, 0, 0, WORLD, requests));
    deliver(0);
    statuses[0].MPI_ERROR = 77;
    OK(MPI_Waitall(1, requests, statuses));
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS);
}

int main(void) {
    start(1);
    requests[0] = MPI_REQUEST_NULL;
    for (int i = 1; i < N; i++) OK(MPI_Recv_init(values + i, 1, MPI_INT, 0, i, WORLD, requests + i));
    for (int round = 0; round < 2; round++) {
        none_is_active();
        OK(MPI_Startall(N - 1, requests + 1));
        OK(MPI_Testany(N, requests, &which, &flag, statuses));
        CHECK(which == MPI_UNDEFINED && !flag);
        OK(MPI_Testsome(N, requests, &count, indices, statuses));
        CHECK(count == 0);
        deliver(3);
        OK(MPI_Request_get_status_any(N, requests, &which, &flag, statuses));
        CHECK(flag && which == 3 && statuses[0].MPI_TAG == 3);
        OK(MPI_Testall(N, requests, &flag, statuses));
        CHECK(!flag);
        OK(MPI_Waitany(N, requests, &which, statuses + 1));
        CHECK(which == 3 && statuses[1].MPI_TAG == 3 && values[3] == 3);
        deliver(4);
        deliver(1);
        OK(MPI_Waitsome(N, requests, &count, indices, statuses));
        CHECK(count == 2 && indices[0] == 1 && indices[1] == 4 && statuses[1].MPI_TAG == 4);
        deliver(2);
        OK(MPI_Request_get_status_all(N, requests, &flag, statuses));
        CHECK(flag && statuses[2].MPI_TAG == 2 && is_empty(statuses[3]));
        OK(MPI_Testall(N, requests, &flag, statuses));
        CHECK(flag && statuses[2].MPI_TAG == 2);
    }
    for (int i = 1; i < N; i++) OK(MPI_Request_free(requests + i));
    failures_are_in_the_statuses();
    return finish();
}
