// Shared by every case. Include it after <mpi.h> or <shmem.h>.
#pragma once
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) ((call) == 0 ? (void)0 : fail(__LINE__, #call))

static int rank, size;

__attribute__((noreturn)) static inline void fail(int line, const char *what) {
    dprintf(1, "FAIL rank %d line %d: %s\n", rank, line, what);
    _exit(99);
}

// Every rank calls this last. In a job meant to fail, one rank calls it just before the fault.
static inline int passed(void) {
    dprintf(1, "ok %d\n", size);
    return 0;
}

static inline void report_crash(int number) {
    static const char line[] = "FAIL crash\n";
    (void)!write(1, line, sizeof line - 1);
    signal(number, SIG_DFL);
    raise(number);
}

// Tells a crash from an orderly non-zero exit, whatever the launcher makes of the two.
__attribute__((constructor)) static void watch_for_crashes(void) {
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (int i = 0; i < 5; i++) signal(fatal[i], report_crash);
}

// For cases that would take too long under valgrind, or that measure what it distorts.
static inline int under_valgrind(void) {
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "vgpreload");
}

#ifdef SHMEM_MAJOR_VERSION
// `pes` is the size that the case needs, or 0 if any will do.
static inline void join_shmem(int pes) {
    rank = shmem_my_pe();
    size = shmem_n_pes();
    CHECK(pes == 0 || size == pes);
}

static inline void start_shmem(int pes) {
    shmem_init();
    join_shmem(pes);
}

static inline int finish_shmem(void) {
    shmem_finalize();
    return passed();
}
#endif

#ifdef MPI_VERSION
#define WORLD MPI_COMM_WORLD

// `ranks` is the size that the case needs, or 0 if any will do.
static inline void join(MPI_Comm comm, int ranks) {
    watch_for_crashes();
    OK(MPI_Comm_rank(comm, &rank));
    OK(MPI_Comm_size(comm, &size));
    CHECK(ranks == 0 || size == ranks);
}

static inline void start(int ranks) {
    OK(MPI_Init(NULL, NULL));
    join(WORLD, ranks);
}

static inline void start_threaded(int ranks) {
    int provided;
    OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    CHECK(provided == MPI_THREAD_MULTIPLE);
    join(WORLD, ranks);
}

static inline int finish(void) {
    OK(MPI_Finalize());
    return passed();
}

static inline int class_of(int code) {
    int error_class;
    OK(MPI_Error_class(code, &error_class));
    return error_class;
}

// Runs a checked reduction, broadcast and barrier on an intracommunicator.
static inline void exercise(MPI_Comm comm) {
    int me, n, sum;
    OK(MPI_Comm_rank(comm, &me));
    OK(MPI_Comm_size(comm, &n));
    int value = me + 1;
    OK(MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm));
    OK(MPI_Bcast(&value, 1, MPI_INT, n - 1, comm));
    OK(MPI_Barrier(comm));
    CHECK(sum == n * (n + 1) / 2 && value == n);
}

// Opens a session and returns a communicator over all of its `ranks` processes.
static inline MPI_Comm open_session(MPI_Session *session, const char *tag, int ranks) {
    MPI_Group group;
    MPI_Comm comm;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, session));
    OK(MPI_Group_from_session_pset(*session, "mpi://WORLD", &group));
    OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    OK(MPI_Group_free(&group));
    join(comm, ranks);
    return comm;
}
#endif
