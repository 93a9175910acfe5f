// Ending a session, the world or a communicator waits for its own buffered and freed sends, and not for those of others.
// area: lifecycle
// ranks: 2
// flags: none
// flags: --check
// flags: --mca pretend_nodes 2
// within: 30
#include <mpi.h>
#include "check.h"

enum { COUNT = 1 << 16, FORMS = 3 };
static int sent[COUNT], received[COUNT];

// The messages are too large to leave before their receives.
static void send_and_forget(MPI_Comm comm) {
    if (rank != 0) return;
    MPI_Request request;
    OK(MPI_Bsend(sent, COUNT, MPI_INT, 1, 0, comm));
    OK(MPI_Isend(sent, COUNT, MPI_INT, 1, 0, comm, &request));
    OK(MPI_Request_free(&request));
    OK(MPI_Send_init(sent, COUNT, MPI_INT, 1, 0, comm, &request));
    OK(MPI_Start(&request));
    OK(MPI_Request_free(&request));
}

static void receive(MPI_Comm comm) {
    for (int i = 0; rank == 1 && i < FORMS; i++) {
        received[COUNT - 1] = 0;
        OK(MPI_Recv(received, COUNT, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
        CHECK(received[COUNT - 1] == 7);
    }
}

int main(void) {
    start(2);
    sent[COUNT - 1] = 7;
    MPI_Session session;
    MPI_Comm comm;
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    send_and_forget(WORLD);
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Session_finalize(&session));
    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Comm_disconnect(&comm));
    OK(MPI_Barrier(WORLD));
    receive(WORLD);

    comm = open_session(&session, "outlives the world", 2);
    OK(MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0));
    send_and_forget(comm);
    OK(MPI_Finalize());
    if (rank == 1) usleep(100000);
    receive(comm);
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    // This would spoil a send that the session had not waited for.
    sent[COUNT - 1] = 0;
    return passed();
}
