// area: partitioned
// ranks: 1 2
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"

#define FAILS(call, error_class) CHECK(class_of(call) == error_class)

static int next, previous;

static void pair(int *out, int sent, int *in, int received, MPI_Request requests[2]) {
    OK(MPI_Psend_init(out, sent, 1, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &requests[0]));
    OK(MPI_Precv_init(in, received, 1, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &requests[1]));
}

static void free_all(int n, MPI_Request *requests) {
    for (int i = 0; i < n; i++) OK(MPI_Request_free(&requests[i]));
}

static void order_of_initialisation_decides(void) {
    int out[2] = {10, 20}, in[2] = {0}, plain = 0, flag;
    MPI_Request requests[4], wildcard;
    OK(MPI_Irecv(&plain, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &wildcard));
    for (int k = 0; k < 2; k++) pair(&out[k], 1, &in[k], 1, &requests[2 * k]);
    OK(MPI_Startall(4, requests));
    OK(MPI_Pready(0, requests[2]));
    for (flag = 0; !flag;) OK(MPI_Parrived(requests[3], 0, &flag));
    OK(MPI_Parrived(requests[1], 0, &flag));
    CHECK(!flag);
    OK(MPI_Barrier(WORLD));
    OK(MPI_Pready(0, requests[0]));
    OK(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
    OK(MPI_Send((int[]){30}, 1, MPI_INT, next, 0, WORLD));
    OK(MPI_Wait(&wildcard, MPI_STATUS_IGNORE));
    CHECK(in[0] == 10 && in[1] == 20 && plain == 30);
    free_all(4, requests);
}

static void misuse_changes_nothing(void) {
    int out[4] = {1, 2, 3, 4}, in[4] = {0}, flag;
    MPI_Request requests[2];
    FAILS(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_INFO_NULL, requests), MPI_ERR_RANK);
    FAILS(MPI_Precv_init(in, 1, 1, MPI_INT, previous, MPI_ANY_TAG, WORLD, MPI_INFO_NULL, requests), MPI_ERR_TAG);
    FAILS(MPI_Psend_init(out, -1, 1, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, requests), MPI_ERR_ARG);
    FAILS(MPI_Psend_init(out, 1 << 30, 1LL << 40, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, requests), MPI_ERR_COUNT);
    pair(out, 4, in, 3, requests);
    FAILS(MPI_Pready(0, requests[0]), MPI_ERR_REQUEST);
    OK(MPI_Startall(2, requests));
    FAILS(MPI_Pready(0, requests[1]), MPI_ERR_REQUEST);
    FAILS(MPI_Parrived(requests[0], 0, &flag), MPI_ERR_REQUEST);
    FAILS(MPI_Parrived(requests[1], 3, &flag), MPI_ERR_ARG);
    FAILS(MPI_Pready(4, requests[0]), MPI_ERR_ARG);
    FAILS(MPI_Pready_range(2, 1, requests[0]), MPI_ERR_ARG);
    FAILS(MPI_Pready_list(3, (int[]){0, 1, 0}, requests[0]), MPI_ERR_ARG);
    FAILS(MPI_Request_free(&requests[0]), MPI_ERR_REQUEST);
    FAILS(MPI_Cancel(&requests[1]), MPI_ERR_REQUEST);
    OK(MPI_Pready(1, requests[0]));
    FAILS(MPI_Pready_range(0, 3, requests[0]), MPI_ERR_ARG);
    OK(MPI_Pready_list(3, (int[]){3, 0, 2}, requests[0]));
    OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    FAILS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(in[0] == 1 && in[1] == 2 && in[2] == 3 && in[3] == 0);
    free_all(2, requests);
}

// Gives the source in the status of the receive.
static int move_nothing(int partitions) {
    int value = 0, count, flag;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    pair(&value, partitions, &value, partitions, requests);
    OK(MPI_Startall(2, requests));
    if (partitions > 0) {
        OK(MPI_Pready(0, requests[0]));
        OK(MPI_Parrived(requests[1], 0, &flag));
        CHECK(flag);
    }
    OK(MPI_Waitall(2, requests, statuses));
    OK(MPI_Get_count(&statuses[1], MPI_INT, &count));
    CHECK(count == 0);
    free_all(2, requests);
    return statuses[1].MPI_SOURCE;
}

// Finalize gives up a round that can never end.
static void leave_a_round_unfinished(void) {
    static int out[2][20000], in[2][20000];
    MPI_Request requests[2];
    OK(MPI_Psend_init(out, 2, 20000, MPI_INT, rank, 1, WORLD, MPI_INFO_NULL, &requests[0]));
    OK(MPI_Precv_init(in, 2, 20000, MPI_INT, rank, 1, WORLD, MPI_INFO_NULL, &requests[1]));
    OK(MPI_Startall(2, requests));
    OK(MPI_Pready(1, requests[0]));
}

int main(void) {
    start(0);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    order_of_initialisation_decides();
    misuse_changes_nothing();
    CHECK(move_nothing(0) == previous);
    next = previous = MPI_PROC_NULL;
    CHECK(move_nothing(1) == MPI_PROC_NULL);
    leave_a_round_unfinished();
    return finish();
}
