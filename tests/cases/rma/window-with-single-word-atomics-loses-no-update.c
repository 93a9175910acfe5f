// Under the hint acc_single_intrinsic, accumulates take no latch. They stay atomic and in order, on words of each width.
// area: rma
// ranks: 3
// flags: --mca osc message
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include <stddef.h>
#include "check.h"

enum { ROUNDS = 40 };
typedef struct { long tickets, last[3]; double sum; int guarded; short small; } Counters;

int main(void) {
    Counters *counters;
    MPI_Info info;
    MPI_Win win;
    start(3);
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "acc_single_intrinsic", "true"));
    OK(MPI_Win_allocate(sizeof *counters, 1, info, WORLD, &counters, &win));
    OK(MPI_Info_free(&info));
    *counters = (Counters){0};
    OK(MPI_Barrier(WORLD));
    OK(MPI_Win_lock_all(0, win));
    long one = 1, ticket, total = 0, echo;
    for (long round = 1; round <= ROUNDS; round++) {
        MPI_Aint own = offsetof(Counters, last) + rank * sizeof(long);
        int expected, found = 0;
        OK(MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, offsetof(Counters, tickets), MPI_SUM, win));
        OK(MPI_Accumulate(&round, 1, MPI_LONG, 0, own, 1, MPI_LONG, MPI_REPLACE, win));
        OK(MPI_Fetch_and_op(NULL, &echo, MPI_LONG, 0, own, MPI_NO_OP, win));
        double half = 0.5;
        short step = 3;
        OK(MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, offsetof(Counters, sum), 1, MPI_DOUBLE, MPI_SUM, win));
        OK(MPI_Accumulate(&step, 1, MPI_SHORT, 0, offsetof(Counters, small), 1, MPI_SHORT, MPI_SUM, win));
        do {
            int next = (expected = found) + 1;
            OK(MPI_Compare_and_swap(&next, &expected, &found, MPI_INT, 0, offsetof(Counters, guarded), win));
            OK(MPI_Win_flush(0, win));
        } while (found != expected);
        CHECK(echo == round);
        total += ticket;
    }
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG, MPI_SUM, WORLD));
    long all = size * ROUNDS;
    CHECK(total == all * (all - 1) / 2);
    CHECK(rank != 0 || (counters->tickets == all && counters->guarded == all && counters->sum == all / 2 && counters->small == 3 * all));
    OK(MPI_Win_free(&win));
    return finish();
}
