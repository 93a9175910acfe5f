// A buffered send takes room from its communicator's buffer, else its session's, else the process's, until it has
// left. Its data outlives the program's copy and the communicator.
// area: p2p
// ranks: 2
// simulated: 2
// flags: none
// flags: --mca pretend_nodes 2
// valgrind: always
#include <mpi.h>
#include "check.h"

enum { LONG = 1 << 20, ROOM = LONG + MPI_BSEND_OVERHEAD };
static char data[LONG], in[LONG], space[3][ROOM];

static int bsend(MPI_Comm comm, int value) {
    memset(data, value, LONG);
    int code = MPI_Bsend(data, LONG, MPI_CHAR, 1 - rank, 0, comm);
    memset(data, 0, LONG);
    return code;
}

static void expect(MPI_Comm comm, int value) {
    OK(MPI_Recv(in, LONG, MPI_CHAR, 1 - rank, 0, comm, MPI_STATUS_IGNORE));
    CHECK(in[0] == value && in[LONG - 1] == value);
}

int main(void) {
    start(2);
    MPI_Session session;
    MPI_Comm comm = open_session(&session, "buffers", 2);
    MPI_Request flush;
    void *address;
    int bytes, flag;
    CHECK(bsend(comm, 9) == MPI_ERR_BUFFER);
    OK(MPI_Buffer_attach(space[0], ROOM));
    OK(bsend(comm, 1));
    CHECK(bsend(comm, 9) == MPI_ERR_BUFFER);
    OK(MPI_Session_attach_buffer(session, space[1], ROOM));
    OK(bsend(comm, 2));
    OK(MPI_Comm_attach_buffer(comm, space[2], ROOM));
    CHECK(MPI_Comm_attach_buffer(comm, space[2], ROOM) == MPI_ERR_BUFFER);
    OK(bsend(comm, 3));
    OK(MPI_Comm_iflush_buffer(comm, &flush));
    OK(MPI_Test(&flush, &flag, MPI_STATUS_IGNORE));
    CHECK(!flag);
    OK(MPI_Barrier(comm));
    for (int value = 1; value <= 3; value++) expect(comm, value);
    OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));
    OK(bsend(comm, 4));
    expect(comm, 4);
    OK(MPI_Session_flush_buffer(session));
    OK(MPI_Comm_detach_buffer(comm, &address, &bytes));
    CHECK(address == space[2] && bytes == ROOM);
    OK(MPI_Buffer_detach(&address, &bytes));
    CHECK(address == space[0] && bytes == ROOM);

    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    for (int value = 1; value <= 8; value++) OK(bsend(WORLD, value));
    for (int value = 1; value <= 8; value++) expect(WORLD, value);
    OK(MPI_Buffer_detach(&address, &bytes));
    CHECK(address == MPI_BUFFER_AUTOMATIC);

    if (rank == 0) OK(bsend(comm, 5));
    else expect(comm, 5);
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    return finish();
}
