// A probe leaves its message for the next receive, and a matched probe takes it out of everyone else's sight.
// area: p2p
// ranks: 2
// simulated: 2
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"

enum { LONG = 200000 };
static int data[LONG];

static void expect(const MPI_Status *status, int source, int tag, int count) {
    int received;
    OK(MPI_Get_count(status, MPI_INT, &received));
    CHECK(status->MPI_SOURCE == source && status->MPI_TAG == tag && received == count);
}

static void receive_out_of_order(int count) {
    MPI_Message first, second;
    MPI_Request request;
    MPI_Status status;
    int flag = 0;
    OK(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status));
    expect(&status, 0, 1, count);
    OK(MPI_Mprobe(0, MPI_ANY_TAG, WORLD, &first, &status));
    expect(&status, 0, 1, count);
    OK(MPI_Iprobe(0, 1, WORLD, &flag, &status));
    CHECK(!flag);
    while (!flag) OK(MPI_Improbe(MPI_ANY_SOURCE, 2, WORLD, &flag, &second, &status));
    OK(MPI_Imrecv(data, count, MPI_INT, &second, &request));
    OK(MPI_Wait(&request, &status));
    expect(&status, 0, 2, count - 1);
    OK(MPI_Mrecv(data, count, MPI_INT, &first, &status));
    expect(&status, 0, 1, count);
    CHECK(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL && data[count - 1] == count - 1);
}

int main(void) {
    start(2);
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    for (int i = 0; rank == 0 && i < LONG; i++) data[i] = i;
    for (int count = 2; count <= LONG; count *= 10) {
        for (int i = 0; rank == 0 && i < 2; i++) OK(MPI_Isend(data, count - i, MPI_INT, 1, i + 1, WORLD, &requests[i]));
        if (rank == 0) OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        else receive_out_of_order(count);
        OK(MPI_Barrier(WORLD));
    }

    OK(MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status));
    CHECK(message == MPI_MESSAGE_NO_PROC);
    OK(MPI_Imrecv(data, 1, MPI_INT, &message, requests));
    OK(MPI_Wait(requests, &status));
    expect(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);

    // Errors go to the message's communicator, and a bad argument leaves the message to be received.
    MPI_Comm comm;
    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    OK(MPI_Send(data, 2, MPI_INT, 1 - rank, 0, comm));
    OK(MPI_Mprobe(1 - rank, 0, comm, &message, &status));
    OK(MPI_Comm_free(&comm));
    CHECK(MPI_Mrecv(data, -1, MPI_INT, &message, &status) == MPI_ERR_COUNT);
    CHECK(MPI_Mrecv(data, 1, MPI_INT, &message, &status) == MPI_ERR_TRUNCATE);
    return finish();
}
