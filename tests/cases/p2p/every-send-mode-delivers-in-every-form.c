// Each send mode delivers short, long and strided messages, whether it blocks, is nonblocking or is persistent.
// area: p2p
// ranks: 1 2 3
// simulated: 3
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"

enum { MOST = 300000 };
static int out[2 * MOST], in[2 * MOST + 2];

static typeof(MPI_Send) *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
static typeof(MPI_Isend) *const nonblocking[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
static typeof(MPI_Isend) *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};

static void pass_around(int mode, int form, int count, int stride) {
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, tag = 3 * mode + form, received;
    MPI_Request receive, send = MPI_REQUEST_NULL;
    MPI_Status status = {.MPI_ERROR = 77};
    MPI_Datatype type;
    OK(MPI_Type_create_resized(MPI_INT, 0, stride * sizeof(int), &type));
    OK(MPI_Type_commit(&type));
    for (int i = 0; i < count; i++) out[i * stride] = i + tag + rank;
    in[count] = -1;
    OK(MPI_Irecv(in, count + 1, MPI_INT, form ? previous : MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive));
    OK(MPI_Barrier(WORLD));
    if (form == 0) OK(blocking[mode](out, count, type, next, tag, WORLD));
    else OK((form == 1 ? nonblocking : persistent)[mode](out, count, type, next, tag, WORLD, &send));
    OK(MPI_Type_free(&type));
    if (form == 2) OK(MPI_Start(&send));
    OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&receive, &status));
    CHECK(receive == MPI_REQUEST_NULL && (send == MPI_REQUEST_NULL) == (form != 2));
    if (form == 2) OK(MPI_Request_free(&send));
    OK(MPI_Get_count(&status, MPI_INT, &received));
    CHECK(received == count && status.MPI_SOURCE == previous && status.MPI_TAG == tag && status.MPI_ERROR == 77);
    for (int i = 0; i < count; i++) CHECK(in[i] == i + tag + previous);
    CHECK(in[count] == -1);
}

static void synchronous_send_waits_for_its_receive(void) {
    MPI_Request request;
    int flag;
    OK(MPI_Issend(out, 1, MPI_INT, (rank + 1) % size, 0, WORLD, &request));
    OK(MPI_Barrier(WORLD));
    OK(MPI_Test(&request, &flag, MPI_STATUS_IGNORE));
    CHECK(!flag);
    OK(MPI_Barrier(WORLD));
    OK(MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

int main(void) {
    start(0);
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    const int counts[] = {0, 1, 11, 1000, 9000, MOST};
    for (int mode = 0; mode < 4; mode++)
        for (int form = 0; form < 3; form++)
            for (int i = 0; i < 12; i++) pass_around(mode, form, counts[i / 2], 1 + i % 2);
    synchronous_send_waits_for_its_receive();
    return finish();
}
