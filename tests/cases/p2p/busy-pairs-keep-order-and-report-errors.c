// Once two ranks have talked for a while, their calls take short paths. Order, statuses and errors stay the same.
// area: p2p
// ranks: 2
#include <mpi.h>
#include "check.h"

enum { BURST = 40, LONGEST = 3000 };

static int len_of(int round, int index) { return (round * 7 + index * 13) % (index % 4 ? 40 : LONGEST); }

static void send_burst(int round) {
    char data[LONGEST];
    for (int index = 0; index <= round % BURST; index++) {
        memset(data, round + index, sizeof data);
        OK(MPI_Send(data, len_of(round, index), MPI_CHAR, !rank, 5, WORLD));
    }
}

// Exact, wildcard and blocking receives all compete for the same messages.
static void receive_burst(int round) {
    static char data[BURST][LONGEST];
    MPI_Request requests[BURST];
    MPI_Status statuses[BURST];
    int last = round % BURST, count;
    for (int index = 0; index < last; index++) {
        int source = round % 3 == 0 && index % 5 == 2 ? MPI_ANY_SOURCE : !rank;
        OK(MPI_Irecv(data[index], LONGEST, MPI_CHAR, source, 5, WORLD, &requests[index]));
    }
    OK(MPI_Recv(data[last], LONGEST, MPI_CHAR, !rank, 5, WORLD, &statuses[last]));
    for (int index = 0; index < last; index++) OK(MPI_Wait(&requests[index], &statuses[index]));
    for (int index = 0; index <= last; index++) {
        OK(MPI_Get_count(&statuses[index], MPI_CHAR, &count));
        CHECK(count == len_of(round, index) && statuses[index].MPI_SOURCE == !rank && statuses[index].MPI_TAG == 5);
        for (int i = 0; i < count; i++) CHECK(data[index][i] == (char)(round + index));
    }
}

static void fail_in_every_argument(void) {
    int pair[2] = {1, 2};
    MPI_Request request;
    CHECK(class_of(MPI_Send(pair, -1, MPI_INT, !rank, 0, WORLD)) == MPI_ERR_COUNT);
    CHECK(class_of(MPI_Send(NULL, 1, MPI_INT, !rank, 0, WORLD)) == MPI_ERR_BUFFER);
    CHECK(class_of(MPI_Send(pair, 1, MPI_DATATYPE_NULL, !rank, 0, WORLD)) == MPI_ERR_TYPE);
    CHECK(class_of(MPI_Send(pair, 1, MPI_INT, 2, 0, WORLD)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Send(pair, 1, MPI_INT, !rank, MPI_ANY_TAG, WORLD)) == MPI_ERR_TAG);
    CHECK(class_of(MPI_Isend(pair, 1, MPI_INT, !rank, 0, WORLD, NULL)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Irecv(pair, 1, MPI_INT, !rank, 0, WORLD, NULL)) == MPI_ERR_ARG);
    OK(MPI_Irecv(pair, 1, MPI_INT, !rank, 1, WORLD, &request));
    OK(MPI_Barrier(WORLD));
    for (int tag = 1; tag <= 2; tag++) OK(MPI_Send((int[]){3, 4}, 2, MPI_INT, !rank, tag, WORLD));
    CHECK(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
    CHECK(class_of(MPI_Recv(pair, 1, MPI_INT, !rank, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
    CHECK(pair[0] == 3 && pair[1] == 2);
}

int main(void) {
    start(2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    for (int round = 0; round < 600; round++) (rank == round % 2 ? send_burst : receive_burst)(round / 2);
    fail_in_every_argument();
    return finish();
}
