// All ranks exchange messages around both eager limits and far beyond a socket's buffer, whole and strided. Then the
// ranks that have ended are no reason to miss a deadlock among the rest.
// area: nodes
// ranks: 5
// flags: --mca pretend_nodes 2
// flags: --mca pretend_nodes 2 --mca pretend_nodes_cyclic 1 --mca btl_tcp_eager_limit 0
// flags: --mca pretend_nodes 5
// exit: 1
// stderr: deadlock on .*rank 0 waits for rank 4, which waits for rank 0
#include <mpi.h>
#include "check.h"

enum { MOST = 3 << 19 };

static void shift(MPI_Comm comm, int *out, int *in, int count, int stride) {
    MPI_Datatype type;
    OK(MPI_Type_vector(count, 1, stride, MPI_INT, &type));
    OK(MPI_Type_commit(&type));
    for (int distance = 1; distance < (count < MOST ? size : 2); distance++) {
        int to = (rank + distance) % size, from = (rank + size - distance) % size;
        for (int i = 0; i < count; i++) out[i * stride] = i * size + rank;
        OK(MPI_Sendrecv(out, 1, type, to, 0, in, 1, type, from, 0, comm, MPI_STATUS_IGNORE));
        for (int i = 0; i < count; i++) CHECK(in[i * stride] == i * size + from);
    }
    OK(MPI_Type_free(&type));
}

int main(void) {
    MPI_Session session;
    const int counts[] = {0, 1, 9, 257, 8193, 16384, 16385, 40000};
    int *out = calloc(MOST, sizeof(int)), *in = calloc(MOST, sizeof(int));
    MPI_Comm comm = open_session(&session, "nodes", 5);
    for (int i = 0; i < 16; i++) shift(comm, out, in, counts[i / 2], 1 + i % 2);
    shift(comm, out, in, MOST, 1);
    free(out), free(in);
    passed();
    if (rank % 4 == 0) OK(MPI_Recv(NULL, 0, MPI_INT, 4 - rank, 0, comm, MPI_STATUS_IGNORE));
    OK(MPI_Session_finalize(&session));
}
