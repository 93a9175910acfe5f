/* The calls that instructions.py counts. Rank 0 runs under callgrind, and makes one dump for each sample.
 * It starts each call late, so that what it needs from rank 1 is already there. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define WORLD MPI_COMM_WORLD
enum { WARM_UP = 100, SAMPLES = 40, HEAD_START_MICROSECONDS = 500, LONGER = 32 };

static int rank, peer;
static double out[LONGER], in[LONGER];
static MPI_Win window;

static void nothing(void) {}
static void send_8(void) { MPI_Send(out, 1, MPI_DOUBLE, peer, 0, WORLD); }
static void recv_8(void) { MPI_Recv(in, 1, MPI_DOUBLE, peer, 0, WORLD, MPI_STATUS_IGNORE); }
static void send_256(void) { MPI_Send(out, LONGER, MPI_DOUBLE, peer, 0, WORLD); }
static void recv_256(void) { MPI_Recv(in, LONGER, MPI_DOUBLE, peer, 0, WORLD, MPI_STATUS_IGNORE); }

static void exchange(void) {
    MPI_Request requests[2];
    MPI_Irecv(in, 1, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
    MPI_Isend(out, 1, MPI_DOUBLE, peer, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void put(void) {
    MPI_Put(out, 1, MPI_DOUBLE, peer, 0, 1, MPI_DOUBLE, window);
    MPI_Win_flush(peer, window);
}

static void get(void) {
    MPI_Get(in, 1, MPI_DOUBLE, peer, 0, 1, MPI_DOUBLE, window);
    MPI_Win_flush(peer, window);
}

static void barrier(void) { MPI_Barrier(WORLD); }
static void allreduce(void) { MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD); }
static void bcast(void) { MPI_Bcast(in, 1, MPI_DOUBLE, 1, WORLD); }

static const struct row {
    const char *name;
    void (*counted)(void), (*answer)(void);
    int fills_in;
} ROWS[] = {
    {"nothing", nothing, nothing, 0},
    {"send-8B", send_8, recv_8, 0},
    {"recv-8B", recv_8, send_8, 1},
    {"send-256B", send_256, recv_256, 0},
    {"recv-256B", recv_256, send_256, 1},
    {"irecv-isend-waitall-8B", exchange, exchange, 1},
    {"put-flush-8B", put, nothing, 0},
    {"get-flush-8B", get, nothing, 1},
    {"barrier", barrier, barrier, 0},
    {"bcast-8B", bcast, bcast, 1},
    {"allreduce-8B", allreduce, allreduce, 1},
};

/* Outside MPI, so that no progress is made on a message before the call that is counted. */
static void meet(_Atomic long *arrivals) {
    static long meetings;
    ++*arrivals, ++meetings;
    while (*arrivals < 2 * meetings) usleep(50);
}

static void sample(const struct row *row) {
    void (*volatile counted)(void) = row->counted;
    usleep(HEAD_START_MICROSECONDS);
    in[0] = 0;
    CALLGRIND_TOGGLE_COLLECT;
    counted();
    CALLGRIND_TOGGLE_COLLECT;
    CALLGRIND_DUMP_STATS_AT(row->name);
    if (row->fills_in && in[0] == 0) {
        fprintf(stderr, "%s has delivered nothing\n", row->name);
        MPI_Abort(WORLD, 1);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    peer = 1 - rank;
    out[0] = in[0] = 1;

    _Atomic long *arrivals;
    double *exposed;
    MPI_Win shared;
    MPI_Aint length;
    int unit;
    MPI_Win_allocate_shared(sizeof *arrivals, 1, MPI_INFO_NULL, WORLD, &arrivals, &shared);
    *arrivals = 0;
    MPI_Win_shared_query(shared, 0, &length, &unit, &arrivals);
    MPI_Win_allocate(sizeof *exposed, 1, MPI_INFO_NULL, WORLD, &exposed, &window);
    *exposed = 1;
    MPI_Win_lock_all(0, window);
    MPI_Barrier(WORLD);

    for (const struct row *row = ROWS; row < ROWS + sizeof ROWS / sizeof *ROWS; row++) {
        for (int call = 0; call < WARM_UP; call++) (rank == 0 ? row->counted : row->answer)();
        for (int call = 0; call < SAMPLES; call++) {
            meet(arrivals);
            if (rank == 0) sample(row);
            else row->answer();
        }
        meet(arrivals);
    }

    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Win_free(&shared);
    return MPI_Finalize();
}
