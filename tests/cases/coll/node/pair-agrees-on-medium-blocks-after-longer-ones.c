// Two ranks leave the same blocks to messages, whatever the layout of their data, and also if `cico_max` would let a
// longer block open the shortcut for them.
// area: coll
// ranks: 2
// flags: --mca coll_board_after_calls 0 --mca coll_acoll_cico_max 64KiB
#include <mpi.h>
#include "check.h"

enum { LONGER = 12 << 10, MEDIUM = 4 << 10 };

static int out[2 * LONGER], in[2 * LONGER];

int main(void) {
    MPI_Datatype every_other;
    start(2);
    OK(MPI_Type_vector(MEDIUM, 1, 2, MPI_INT, &every_other));
    OK(MPI_Type_commit(&every_other));
    for (int round = 0; round < 8; round++) {
        int stride = rank == 1 ? 2 : 1;
        OK(MPI_Allgather(out, LONGER, MPI_INT, in, LONGER, MPI_INT, WORLD));
        for (int i = 0; i < MEDIUM; i++) out[stride * i] = 2 * (round + i) + rank;
        OK(MPI_Allgather(out, rank == 1 ? 1 : MEDIUM, rank == 1 ? every_other : MPI_INT, in, MEDIUM, MPI_INT, WORLD));
        for (int i = 0; i < 2 * MEDIUM; i++) CHECK(in[i] == 2 * (round + i % MEDIUM) + i / MEDIUM);
    }
    OK(MPI_Type_free(&every_other));
    return finish();
}
