/* Ends a job in the way that its argument names. The last rank acts; the others wait for it.
 *
 *   abort, fatal, exit, kill, crash   the job must fail
 *   leave        the last rank closes its session and ends, while the others wait for its message
 *   children     ranks fork, run this program as `alone`, and spawn it as `spawned`
 *   nothing      start and finalize
 *   layout       print the host, the number of ranks there, and the app number
 *   orphan DIR   write DIR/RANK.ready, stop, and finalize from an exit handler once continued */
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "wrong: line %d: %s\n", __LINE__, #holds), exit(1)))

static int rank, size;
static const char *folder;

static void note(const char *kind) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.%s", folder, rank, kind);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fprintf(file, "%d\n", getpid()) > 0 && !fclose(file));
}

/* The launcher that read the output is gone by then. A parent that stays behind notes the status. */
static void prepare_orphan(void) {
    char path[4096];
    int status;
    signal(SIGHUP, SIG_IGN); /* sent to a stopped process whose group loses its launcher */
    pid_t child = fork();
    if (child == 0) {
        snprintf(path, sizeof path, "%s/%d.errors", folder, getpid());
        REQUIRE(freopen(path, "w", stderr));
        return;
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    snprintf(path, sizeof path, "%s/%d.ended", folder, child);
    FILE *file = fopen(path, "w");
    _exit(!file || fprintf(file, "%d\n", status) < 0 || fclose(file));
}

static void finalize(void) { MPI_Finalize(); }

static void run_child(char *program, int closes_descriptors) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        for (int fd = 3; closes_descriptors && fd < 256; fd++) close(fd);
        if (program) execl(program, program, "alone", (char *)NULL);
        exit(program != NULL);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void meet_other_job(MPI_Comm other, int expected) {
    int one = 1, total = 0;
    MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, other);
    REQUIRE(expected ? total == expected : total > 0);
    MPI_Comm_disconnect(&other);
}

static void children(char *program) {
    char *arguments[] = {"spawned", NULL};
    MPI_Comm other;
    run_child(NULL, 0);
    run_child(program, 0);
    run_child(program, 1);
    MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    meet_other_job(other, 2);
}

static int leave(void) {
    int word, class;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "probe", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Barrier(comm);
    if (rank < size - 1) {
        MPI_Error_class(MPI_Recv(&word, 1, MPI_INT, size - 1, 0, comm, MPI_STATUS_IGNORE), &class);
        REQUIRE(class == MPI_ERR_PROC_ABORTED);
    }
    MPI_Session_finalize(&session);
    printf("ok %d of %d\n", rank, size);
    return 0;
}

static __attribute__((noinline)) void crash_here(void) { *(volatile int *)16 = 1; }

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
#define IS(name) !strcmp(argv[1], name)
    if (IS("leave")) return leave();
    if (IS("orphan")) folder = argv[2], prepare_orphan(), atexit(finalize);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    if (IS("orphan")) return note("ready"), raise(SIGSTOP);
    int word = 0, *value, is_set;
    MPI_Comm parent;
    if (IS("alone")) {
        REQUIRE(size == 1);
        return MPI_Finalize();
    } else if (IS("spawned")) {
        MPI_Comm_get_parent(&parent);
        meet_other_job(parent, 0);
        return MPI_Finalize();
    } else if (IS("children")) {
        children(argv[0]);
    } else if (IS("layout")) {
        char host[MPI_MAX_PROCESSOR_NAME];
        MPI_Comm node;
        MPI_Get_processor_name(host, &word);
        MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Comm_size(node, &word);
        MPI_Comm_get_attr(WORLD, MPI_APPNUM, &value, &is_set);
        printf("rank %d on %s with %d in app %d\n", rank, host, word, is_set ? *value : -1);
    } else if (IS("nothing")) {
    } else if (rank < size - 1) {
        MPI_Recv(&word, 1, MPI_INT, size - 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        printf("last words\n");
        if (IS("abort")) MPI_Abort(WORLD, 42);
        if (IS("fatal")) MPI_Send(&word, 1, MPI_INT, size, 0, WORLD);
        if (IS("exit")) exit(0);
        if (IS("kill")) raise(SIGKILL);
        if (IS("crash")) crash_here();
    }
    MPI_Finalize();
    printf("ok %d of %d\n", rank, size);
    return 0;
}
