// Bad ranks, tags and requests get their class, and a text with the value.
// area: p2p
// ranks: 2
#include <mpi.h>
#include "check.h"

#define FAILS(call, class, words) CHECK(says(call, class, words))

static int says(int code, int class, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    OK(MPI_Error_string(code, text, &length));
    return class_of(code) == class && strstr(text, words);
}

int main(void) {
    start(2);
    MPI_Comm comm;
    MPI_Request request, stale;
    int data[2] = {0}, room;
    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Comm_set_name(comm, "halo"));
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    FAILS(MPI_Send(data, 1, MPI_INT, 2, 0, comm), MPI_ERR_RANK, "destination is 2; \"halo\" has ranks 0 to 1");
    FAILS(MPI_Isend(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request), MPI_ERR_RANK, "MPI_ANY_SOURCE");
    FAILS(MPI_Probe(-9, 0, comm, MPI_STATUS_IGNORE), MPI_ERR_RANK, "source is -9");
    FAILS(MPI_Ssend(data, 1, MPI_INT, 0, MPI_ANY_TAG, comm), MPI_ERR_TAG, "MPI_ANY_TAG");
    FAILS(MPI_Irecv(data, 1, MPI_INT, 0, -7, comm, &request), MPI_ERR_TAG, "tag is -7");
    FAILS(MPI_Sendrecv(data, 2, MPI_INT, rank, 3, &room, 1, MPI_INT, rank, 3, comm, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE,
          "8 bytes with tag 3 on \"halo\"; the buffer holds 4");

    OK(MPI_Irecv(data, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &request));
    FAILS(MPI_Start(&request), MPI_ERR_REQUEST, "from MPI_Irecv on \"halo\", is not persistent");
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Recv_init(data, 1, MPI_INT, 0, 0, comm, &request));
    OK(MPI_Start(&request));
    FAILS(MPI_Start(&request), MPI_ERR_REQUEST, "from MPI_Recv_init on \"halo\", is still active");

    // The bad handle is found before the call waits for the receive, which is left for MPI_Finalize.
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    OK(MPI_Send_init(data, 1, MPI_INT, 0, 0, comm, &stale));
    OK(MPI_Request_free(&(MPI_Request){stale}));
    FAILS(MPI_Waitall(2, ((MPI_Request[]){request, stale}), MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "index 1");
    return finish();
}
