// Large messages are right whether they are streamed, copied by the kernel, copied by both ranks, or tried both ways.
// area: p2p
// ranks: 2
// flags: none
// flags: --mca shm_single_copy 0
// flags: --mca shm_single_copy_threshold 1 --mca shm_eager_limit 0
// valgrind: never, it moves too much data
#include <mpi.h>
#include "check.h"

enum { MOST = 600000, GUARD = 64 };
static unsigned char out[MOST + 2 * GUARD], in[MOST + 2 * GUARD];

static void prepare(int len, int round) {
    for (int i = 0; i < len; i++) out[round % 7 + i] = (unsigned char)(i * 31 + (i >> 8) + round + rank);
    memset(in, 0xee, len + 2 * GUARD);
}

static void verify(int start, int len, int round) {
    for (int i = 0; i < len; i++) CHECK(in[start + i] == (unsigned char)(i * 31 + (i >> 8) + round + !rank));
    CHECK(in[start - 1] == 0xee && in[start + len] == 0xee);
}

int main(void) {
    start(2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    const int lens[] = {1, 4095, 4097, 32769, 70001, MOST};
    for (int round = 0; round < 240; round++) {
        int len = lens[round % 6], at = 1 + round % 61, sender = round / 6 % 2, room = round % 5 ? len : len - len / 3;
        prepare(len, round);
        if (rank == sender) {
            MPI_Request request;
            OK(MPI_Isend(out + round % 7, len, MPI_BYTE, !rank, 0, WORLD, &request));
            // Then the receiver must copy the sender's half too.
            if (round % 11 == 0) usleep(2000);
            OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
            memset(out, 0, len);
        } else {
            int code = MPI_Recv(in + at, room, MPI_BYTE, !rank, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK(class_of(code) == (room < len ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
            verify(at, room, round);
        }
    }
    for (int round = 0; round < 300; round++) {
        int len = 70001 + round, at = 1 + round % 61;
        prepare(len, round);
        OK(MPI_Sendrecv(out + round % 7, len, MPI_BYTE, !rank, 0, in + at, len, MPI_BYTE, !rank, 0, WORLD,
                        MPI_STATUS_IGNORE));
        verify(at, len, round);
    }
    return finish();
}
