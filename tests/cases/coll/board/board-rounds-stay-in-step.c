// Small collectives are right in a long random series of kinds, forms, roots and lengths, while ranks are late at random
// and differ in whether their data is contiguous. So they take the shortcut, give it up halfway, or never try it.
// area: coll
// ranks: 2 3 5
// compile: -O2
// valgrind: never, it makes too many calls
// flags: none
// flags: --mca yield_when_idle 0 --mca wait_spin_microseconds 0
#include <mpi.h>
#include "check.h"

enum { CALLS = 6000, MOST = 5 * 1024, OUTSTANDING = 20 };
enum Kind { BARRIER, BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER, KINDS };

typedef struct {
    enum Kind kind;
    int count, root, stride, number, in[MOST], out[2 * MOST];
} Call;

static unsigned common_seed = 1, own_seed;
static MPI_Datatype spread;

static int draw(unsigned *seed, int limit) { return rand_r(seed) % limit; }

static int value(int of, int number, int index) { return of * 1000003 + number * 67 + index; }

static void begin(Call *call, int number, MPI_Request *request) {
    static const int counts[] = {0, 1, 1, 2, 2, 3, 12, 60, 61, 256, 1024};
    static enum Kind kind;
    static int root;
    // Long runs of one kind and root let a rank get as far ahead as it may.
    if (number % 200 >= 60) kind = draw(&common_seed, KINDS), root = draw(&common_seed, size);
    int count = counts[draw(&common_seed, 11)], stride = (kind == BCAST || kind == SCATTER) && draw(&own_seed, 4) == 0 ? 2 : 1;
    int in_place = (kind == ALLREDUCE && draw(&common_seed, 2)) || (kind == REDUCE && rank == root && number % 2);
    *call = (Call){kind, count, root, stride, number, {0}, {0}};
    for (int i = 0; i < count * (kind == SCATTER ? size : 1); i++) call->in[i] = value(rank, number, i);
    for (int i = 0; i < count && (in_place || (kind == BCAST && rank == root)); i++) call->out[i * stride] = call->in[i];
    if (draw(&own_seed, 100) == 0) usleep(300);

    void *in = in_place ? MPI_IN_PLACE : call->in, *out = call->out;
    MPI_Datatype type = stride == 2 ? spread : MPI_INT;
#define EITHER(name, ...) OK(request ? MPI_I##name(__VA_ARGS__, WORLD, request) : BLOCKING_##name(__VA_ARGS__, WORLD))
#define BLOCKING_bcast MPI_Bcast
#define BLOCKING_reduce MPI_Reduce
#define BLOCKING_allreduce MPI_Allreduce
#define BLOCKING_gather MPI_Gather
#define BLOCKING_scatter MPI_Scatter
    if (kind == BARRIER) OK(request ? MPI_Ibarrier(WORLD, request) : MPI_Barrier(WORLD));
    if (kind == BCAST) EITHER(bcast, out, count, type, root);
    if (kind == REDUCE) EITHER(reduce, in, out, count, MPI_INT, MPI_SUM, root);
    if (kind == ALLREDUCE) EITHER(allreduce, in, out, count, MPI_INT, number % 3 ? MPI_SUM : MPI_MAX);
    if (kind == GATHER) EITHER(gather, in, count, MPI_INT, out, count, MPI_INT, root);
    if (kind == SCATTER) EITHER(scatter, in, count, MPI_INT, out, count, type, root);
}

static int expected(const Call *call, int index) {
    int sum = 0;
    if (call->kind == BCAST) return value(call->root, call->number, index);
    if (call->kind == GATHER) return value(index / call->count, call->number, index % call->count);
    if (call->kind == SCATTER) return value(call->root, call->number, rank * call->count + index);
    if (call->kind == ALLREDUCE && call->number % 3 == 0) return value(size - 1, call->number, index);
    for (int of = 0; of < size; of++) sum += value(of, call->number, index);
    return sum;
}

static void verify(const Call *call) {
    if (call->kind == BARRIER || ((call->kind == REDUCE || call->kind == GATHER) && rank != call->root)) return;
    int count = call->count * (call->kind == GATHER ? size : 1);
    for (int i = 0; i < count; i++) CHECK(call->out[i * call->stride] == expected(call, i));
    CHECK(call->out[count * call->stride] == 0);
}

int main(void) {
    static Call blocking, started[OUTSTANDING];
    MPI_Request requests[OUTSTANDING], persistent;
    double mine, sum;
    int outstanding = 0;
    start(0);
    own_seed = rank + 2;
    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spread));
    OK(MPI_Type_commit(&spread));
    OK(MPI_Allreduce_init(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &persistent));
    for (int number = 0; number < CALLS; number++) {
        int with_persistent = number % 200 >= 60 && draw(&common_seed, 4) == 0;
        mine = rank + number;
        if (with_persistent) OK(MPI_Start(&persistent));
        if (number / 200 % 3 == 0 || (number / 200 % 3 == 1 && draw(&common_seed, 2))) {
            begin(&blocking, number, NULL);
            verify(&blocking);
        } else {
            begin(&started[outstanding], number, &requests[outstanding]);
            outstanding++;
        }
        if (outstanding == OUTSTANDING || draw(&common_seed, 6) == 0 || number == CALLS - 1) {
            OK(MPI_Waitall(outstanding, requests, MPI_STATUSES_IGNORE));
            while (outstanding > 0) verify(&started[--outstanding]);
        }
        OK(MPI_Wait(&persistent, MPI_STATUS_IGNORE));
        CHECK(!with_persistent || sum == size * (number + (size - 1) / 2.0));
    }
    OK(MPI_Request_free(&persistent));
    OK(MPI_Type_free(&spread));
    return finish();
}
