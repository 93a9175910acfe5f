// Messages of every size keep their order while a pair moves to UCX, and large ones arrive in any layout.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 2 4
// flags: --mca pretend_nodes 2 --mca pml ucx --mca pml_base_verbose 1 --mca pml_ucx_tls any --mca osc ucx
// stderr: rank 0 sends to rank [12] through UCX
// stderr: rank [12] sends to rank 0 through UCX
#include <mpi.h>
#include "ucx.h"

enum { MESSAGES = 300, LARGE = 300000 };
static int peer;

static void mixed_sizes(void) {
    static const int counts[] = {0, 8000, 1, 3000, 9000, 8, 100000};
    int *sent[MESSAGES], *received = pattern(LARGE, 0), count;
    MPI_Request sends[MESSAGES];
    MPI_Status status;
    for (int i = 0; i < MESSAGES + 40; i++) {
        if (i < MESSAGES)
            OK(MPI_Isend(sent[i] = pattern(counts[i % 7], i), counts[i % 7], MPI_INT, peer, i, WORLD, &sends[i]));
        if (i < 40) continue;
        OK(MPI_Recv(received, LARGE, MPI_INT, peer, MPI_ANY_TAG, WORLD, &status));
        OK(MPI_Get_count(&status, MPI_INT, &count));
        CHECK(status.MPI_TAG == i - 40 && count == counts[(i - 40) % 7] && is_pattern(received, count, i - 40));
    }
    OK(MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE));
    for (int i = 0; i < MESSAGES; i++) free(sent[i]);
    free(received);
}

static void strided(int send_stride, int receive_stride) {
    int *sent = pattern(2 * LARGE, rank), *received = calloc(2 * LARGE, sizeof(int));
    MPI_Datatype types[3];
    for (int stride = 1; stride <= 2; stride++) {
        OK(MPI_Type_vector(LARGE, 1, stride, MPI_INT, &types[stride]));
        OK(MPI_Type_commit(&types[stride]));
    }
    OK(MPI_Sendrecv(sent, 1, types[send_stride], peer, 0, received, 1, types[receive_stride], peer, 0, WORLD,
                    MPI_STATUS_IGNORE));
    for (int i = 0; i < LARGE; i++) CHECK(received[i * receive_stride] == peer + 7 * i * send_stride);
    for (int stride = 1; stride <= 2; stride++) OK(MPI_Type_free(&types[stride]));
    free(sent), free(received);
}

static void truncated(void) {
    int *sent = pattern(LARGE, 5), *received = calloc(LARGE, sizeof(int));
    MPI_Request send;
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Isend(sent, LARGE, MPI_INT, peer, 0, WORLD, &send));
    CHECK(class_of(MPI_Recv(received, LARGE / 2, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
    OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    CHECK(is_pattern(received, LARGE / 2, 5) && received[LARGE / 2] == 0);
    free(sent), free(received);
}

int main(void) {
    start(0);
    peer = (rank + size / 2) % size;
    mixed_sizes();
    for (int layout = 0; layout < 4; layout++) strided(1 + layout / 2, 1 + layout % 2);
    truncated();
    exercise(WORLD);
    return finish();
}
