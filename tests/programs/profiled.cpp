// Programs with known calls and traffic, for tests/src/profile.rs. The first argument picks one.
#include <mpi.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <thread>
#include <vector>

static int rank, size;
static char out[1 << 20], in[1 << 20];

static void traffic(const char *name) {
    MPI_Comm ring;
    MPI_Comm_dup(MPI_COMM_WORLD, &ring);
    MPI_Comm_set_name(ring, name);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int bytes : {0, 8, 8, 1000, 1 << 20})
        MPI_Sendrecv(out, bytes, MPI_BYTE, next, 0, in, bytes, MPI_BYTE, previous, 0, ring, MPI_STATUS_IGNORE);
    MPI_Send(out, 8, MPI_BYTE, MPI_PROC_NULL, 0, ring);
    for (int count : {1, 100}) MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, ring);
    MPI_Win window;
    void *base;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, ring, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_INT, previous, 0, 3, MPI_INT, window);
    MPI_Accumulate(out, 1, MPI_INT, previous, 16, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Comm_free(&ring);
}

static void ask(int times) {
    int answer;
    for (int i = 0; i < times; i++) MPI_Comm_size(MPI_COMM_WORLD, &answer);
}

static void threads() {
    std::vector<std::thread> all;
    for (int tag = 0; tag < 3; tag++)
        all.emplace_back([tag] { MPI_Recv(nullptr, 0, MPI_BYTE, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); ask(100); });
    for (int tag = 0; tag < 3; tag++) MPI_Ssend(nullptr, 0, MPI_BYTE, rank, tag, MPI_COMM_WORLD);
    for (auto &thread : all) thread.join();
}

static void ask_and_throw(MPI_Comm *, int *, ...) {
    ask(1);
    throw 1;
}

static void callbacks() {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(ask_and_throw, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    try { MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_OTHER); } catch (int) {}
    try { MPI_Send(out, -1, MPI_BYTE, 0, 0, MPI_COMM_SELF); } catch (int) {}
    if (fork() == 0) {
        ask(50);
        _exit(0);
    }
    wait(nullptr);
}

// Rank 0 returns once rank 1 is in a call that never returns.
static void strand_rank_1() {
    if (rank == 1) MPI_Sendrecv(out, 1, MPI_BYTE, 0, 0, in, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    std::string mode = argv[1];
    if (mode == "sessions") {
        for (int i = 0; i < 300; i++) {
            MPI_Session session;
            MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
            MPI_Session_finalize(&session);
        }
        return 0;
    }
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (mode == "traffic") traffic(argv[2]);
    if (mode == "long") ask(200000);
    if (mode == "threads") threads();
    if (mode == "callbacks") callbacks();
    if (mode == "abort") strand_rank_1(), MPI_Abort(MPI_COMM_WORLD, 7);
    if (mode == "kill") strand_rank_1(), raise(SIGKILL);
    if (mode == "sleep") strand_rank_1(), pause();
    if (mode == "deadlock") strand_rank_1(), MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
