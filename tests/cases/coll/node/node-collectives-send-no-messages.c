// By default, xhc or acoll serves each operation but the scans within a node, in every form, once it is set up.
// area: coll
// ranks: 3 5
// compile: -O2
// valgrind: never, the data is large
// flags: --mca coll_base_verbose 1
// flags: --mca coll_base_verbose 1 --mca pretend_topology "package:2 numa:2 l3:1 core:2"
// stderr: barrier of .*component xhc
// stderr: bcast of .*component xhc
// stderr: : reduce of .*component xhc
// stderr: allreduce of .*component xhc
// stderr: : gather of .*component acoll
// stderr: : scatter of .*component acoll
// stderr: allgather of .*component acoll
// stderr: alltoall of .*component acoll
// stderr: reduce_scatter of .*component acoll
#include <mpi.h>
#include "check.h"
#include "crossings.h"

// One more than `coll_board_after_calls`.
enum { CALLS_TO_SET_UP = 9 };

static MPI_T_pvar_handle messages;

// Since the last time.
static unsigned long long messages_sent(void) {
    unsigned long long count;
    OK(MPI_T_pvar_readreset(counting, messages, &count));
    return count;
}

static void meet(int form, MPI_Request *request) {
    if (form == BLOCKING) OK(MPI_Barrier(WORLD));
    else OK((form == PERSISTENT ? MPI_Start(request) : MPI_Ibarrier(WORLD, request)) || MPI_Wait(request, MPI_STATUS_IGNORE));
}

static void try_barriers(int form) {
    MPI_Request request;
    if (form == PERSISTENT) OK(MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request));
    for (int call = 0; call <= CALLS_TO_SET_UP; call++) {
        meet(form, &request);
        CHECK((messages_sent() > 0) == (call < CALLS_TO_SET_UP));
    }
    if (form == PERSISTENT) OK(MPI_Request_free(&request));
}

static void try_out(int form, int operation, int bytes) {
    struct trial t = {.comm = WORLD, .operation = operation, .bytes = bytes, .form = form, .root = operation % size};
    begin(&t, operation), await(&t);
    if (form == PERSISTENT) {
        for (int call = 1; call < CALLS_TO_SET_UP; call++) repeat(&t);
        messages_sent();
        repeat(&t);
    }
    if (messages_sent() > 0) dprintf(1, "FAIL messages in operation %d of %d bytes, form %d\n", operation, bytes, form);
    discard(&t);
}

int main(void) {
    int index, count;
    start(0);
    prepare_trials();
    start_counting();
    OK(MPI_T_pvar_get_index("collective_messages_sent", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_handle_alloc(counting, index, NULL, &messages, &count) || MPI_T_pvar_start(counting, messages));
    for (int form = 0; form < FORMS; form++) {
        try_barriers(form);
        for (int operation = 0; operation < OPERATIONS; operation++) {
            if (operation == SCAN || operation == EXSCAN) continue;
            if (form != PERSISTENT) try_out(form, operation, 8), try_out(form, operation, 150000);
            try_out(form, operation, 2000);
        }
    }
    stop_counting();
    end_trials();
    return finish();
}
