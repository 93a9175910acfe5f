// MPI_Sendrecv and its kin shift data of any length, also where a neighbour is MPI_PROC_NULL.
// area: p2p
// ranks: 1 2 4
// flags: none
// flags: --mca pretend_nodes 2 --mca pretend_nodes_cyclic 1
#include <mpi.h>
#include "check.h"

enum { MOST = 400000 };
static int out[MOST], other[MOST];

static void shift(int form, int count, int to, int from) {
    MPI_Request request;
    MPI_Status status;
    int received, *in = form < 2 ? other : out;
    for (int i = 0; i < count; i++) out[i] = other[i] = i + rank;
    if (form == 0) OK(MPI_Sendrecv(out, count, MPI_INT, to, 5, in, count, MPI_INT, from, 5, WORLD, &status));
    if (form == 1) OK(MPI_Isendrecv(out, count, MPI_INT, to, 5, in, count, MPI_INT, from, 5, WORLD, &request));
    if (form == 2) OK(MPI_Sendrecv_replace(out, count, MPI_INT, to, 5, from, 5, WORLD, &status));
    if (form == 3) OK(MPI_Isendrecv_replace(out, count, MPI_INT, to, 5, from, 5, WORLD, &request));
    if (form % 2) OK(MPI_Wait(&request, &status));
    OK(MPI_Get_count(&status, MPI_INT, &received));
    int nobody = from == MPI_PROC_NULL;
    CHECK(status.MPI_SOURCE == from && status.MPI_TAG == (nobody ? MPI_ANY_TAG : 5) && received == !nobody * count);
    for (int i = 0; i < count; i++) CHECK(in[i] == i + (nobody ? rank : from));
}

int main(void) {
    start(0);
    for (int form = 0; form < 4; form++)
        for (int count = 4; count <= MOST; count *= 10) {
            shift(form, count, (rank + 1) % size, (rank + size - 1) % size);
            shift(form, count, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, rank ? rank - 1 : MPI_PROC_NULL);
        }
    MPI_Request request;
    MPI_Status status;
    int flag;
    OK(MPI_Isendrecv(out, MOST, MPI_INT, rank, 1, other, MOST, MPI_INT, rank, 2, WORLD, &request));
    OK(MPI_Cancel(&request));
    OK(MPI_Wait(&request, &status));
    OK(MPI_Test_cancelled(&status, &flag));
    CHECK(flag);
    return finish();
}
