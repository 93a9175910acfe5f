// Puts, gets and atomics reach a target that makes no call, and the atomics agree with those of the target's own node.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 4
// flags: --mca pretend_nodes 2 --mca pml ucx
// stderr: ^$
#include <mpi.h>
#include <stddef.h>
#include "ucx.h"

enum { LARGE = 100000, ROUNDS = 50 };
typedef struct {
    long tickets;
    int finished, data[4][LARGE];
} Target;

int main(void) {
    Target *target;
    MPI_Info info;
    MPI_Win win;
    start(4);
    get_acquainted(WORLD);
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "acc_single_intrinsic", "true"));
    OK(MPI_Win_allocate(rank == 0 ? sizeof *target : 0, 1, info, WORLD, &target, &win));
    OK(MPI_Info_free(&info));
    if (rank == 0) memset(target, 0, sizeof *target);
    OK(MPI_Barrier(WORLD));
    long one = 1, ticket, total = 0;
    if (rank == 0) {
        while (__atomic_load_n(&target->finished, __ATOMIC_ACQUIRE) < 3) usleep(1000);
        for (int origin = 1; origin < 4; origin++) CHECK(is_pattern(target->data[origin], LARGE, origin));
    } else {
        int *sent = pattern(LARGE, rank), *echo = pattern(LARGE, 9), step = 1;
        MPI_Aint place = offsetof(Target, data) + rank * sizeof target->data[0];
        OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
        OK(MPI_Put(sent, LARGE, MPI_INT, 0, place, LARGE, MPI_INT, win));
        OK(MPI_Win_flush(0, win));
        OK(MPI_Get(echo, LARGE, MPI_INT, 0, place, LARGE, MPI_INT, win));
        for (int round = 0; round < ROUNDS; round++, total += ticket) {
            OK(MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, offsetof(Target, tickets), MPI_SUM, win));
            OK(MPI_Win_flush(0, win));
        }
        CHECK(is_pattern(echo, LARGE, rank));
        OK(MPI_Accumulate(&step, 1, MPI_INT, 0, offsetof(Target, finished), 1, MPI_INT, MPI_SUM, win));
        OK(MPI_Win_unlock(0, win));
    }
    OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG, MPI_SUM, WORLD));
    CHECK(total == 3 * ROUNDS * (3 * ROUNDS - 1) / 2);
    OK(MPI_Win_free(&win));
    return finish();
}
