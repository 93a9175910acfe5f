// Goes through init, every way to make a communicator or window, communication and finalize. Whichever step fails,
// each call returns on every rank, what succeeds is right, the world stays usable, and nothing is left at the end.
// area: lifecycle
// ranks: 4
// env: TUTTI_SHM_SINGLE_COPY_THRESHOLD=64KiB
// valgrind: always
// faults: connecting a socket; writing to a socket; reading from a socket; listening on a socket; accepting a connection
// faults: creating shared memory; sizing shared memory; mapping shared memory; copying across processes
// faults: making a handle; a collective's transfers; freeing a window; deleting attributes; finishing sends
// faults: waiting for the other ranks; freeing windows; freeing communicators; freeing requests
#include <mpi.h>
#include "holdings.h"

enum { LARGE = 20000 };

// Tells every rank whether a call has succeeded on all. Small messages have no step that can fail.
static int all_succeeded(int code) {
    int failures = code != MPI_SUCCESS, theirs;
    CHECK(code == MPI_SUCCESS || (class_of(code) != MPI_ERR_INTERN && getenv("TUTTI_FAULT_STEP")));
    for (int distance = 1; distance < size; distance *= 2) {
        OK(MPI_Sendrecv(&failures, 1, MPI_INT, (rank + distance) % size, 0, &theirs, 1, MPI_INT,
                        (rank + size - distance) % size, 0, WORLD, MPI_STATUS_IGNORE));
        failures += theirs;
    }
    return failures == 0;
}

// After a failure, whatever has been built so far, on whichever ranks, is left to MPI_Finalize.
#define TRY(call) \
    if (!all_succeeded(call)) return

static void sum_on(MPI_Comm comm) {
    int ranks, sum = 1;
    OK(MPI_Comm_size(comm, &ranks));
    TRY(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK(sum == ranks);
}

static void intracommunicators(void) {
    MPI_Comm copy, again, ring;
    MPI_Group group;
    int next = (rank + 1) % size, one = 1;
    TRY(MPI_Comm_dup(WORLD, &copy));
    TRY(MPI_Comm_group(copy, &group));
    TRY(MPI_Comm_create_group(copy, group, 3, &again));
    TRY(MPI_Dist_graph_create(again, 1, &rank, &one, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring));
    sum_on(ring);
    TRY(MPI_Comm_disconnect(&again));
}

static void intercommunicators(void) {
    MPI_Comm half, inter, part, merged;
    TRY(MPI_Comm_split(WORLD, rank % 2, 0, &half));
    int is_joined = all_succeeded(MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 1, &inter));
    sum_on(half);
    if (!is_joined) return;
    int is_split = all_succeeded(MPI_Comm_split(inter, 0, 0, &part));
    TRY(MPI_Intercomm_merge(inter, rank % 2, &merged));
    sum_on(merged);
    if (is_split) OK(MPI_Comm_free(&part));
}

static int wait_for(int code, MPI_Request *request) {
    return code == MPI_SUCCESS ? MPI_Wait(request, MPI_STATUS_IGNORE) : code;
}

static void communication(void) {
    static int out[LARGE], in[LARGE];
    int from = (rank + size - 1) % size, counts[4] = {1, 1, 1, 1}, places[4] = {0, 1, 2, 3};
    MPI_Request request;
    for (int i = 0; i < LARGE; i++) out[i] = i + rank;
    TRY(MPI_Sendrecv(out, LARGE, MPI_INT, (rank + 1) % size, 1, in, LARGE, MPI_INT, from, 1, WORLD, MPI_STATUS_IGNORE));
    CHECK(in[0] == from && in[LARGE - 1] == LARGE - 1 + from);
    TRY(wait_for(MPI_Iallreduce(out, in, LARGE, MPI_INT, MPI_MAX, WORLD, &request), &request));
    CHECK(in[0] == size - 1 && in[LARGE - 1] == LARGE + size - 2);
    TRY(MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, WORLD));
    CHECK(in[2] == rank + 2);
    OK(MPI_Bcast_init(out, LARGE, MPI_INT, 1, WORLD, MPI_INFO_NULL, &request));
    TRY(wait_for(MPI_Start(&request), &request));
    CHECK(out[LARGE - 1] == LARGE);
}

static void window(void) {
    static int cell = -1;
    MPI_Win handle;
    TRY(MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &handle));
    OK(MPI_Win_set_errhandler(handle, MPI_ERRORS_RETURN));
    TRY(MPI_Win_fence(0, handle));
    TRY(MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, handle));
    TRY(MPI_Win_fence(0, handle));
    CHECK(cell == (rank + size - 1) % size);
    TRY(MPI_Win_free(&handle));
}

int main(void) {
    start(4);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    intracommunicators();
    intercommunicators();
    communication();
    window();
    sum_on(WORLD);
    OK(MPI_Finalize());
    print_holdings();
    return passed();
}
