// With mpiexec's supervisor killed, MPI_Finalize runs callbacks, frees everything and warns once. Rank 0 writes its
// warning to a pipe that nobody reads any more, and survives that too.
// area: lifecycle
// ranks: 2
// exit: nonzero
// stderr: supervisor was killed by SIGKILL
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include "holdings.h"

static int deletions;

static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
    deletions++;
    return MPI_SUCCESS;
}

static pid_t parent_of(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*d (%*[^)]) %*c %d", &pid) == 1);
    fclose(file);
    return pid;
}

static void expect_one_warning(int log) {
    char text[1000] = {0};
    CHECK(pread(log, text, sizeof text - 1, 0) > 0);
    char *warning = strstr(text, "in MPI_Finalize failed with MPI_ERR_PROC_ABORTED\n  The launcher that started");
    CHECK(warning && !strstr(warning, "tutti:") && strstr(text, "warning:") < warning);
}

int main(void) {
    MPI_Win window;
    void *base;
    int key;
    start(2);
    // From here on, mpiexec cannot pass output along. This file is where it would have gone.
    CHECK(dup2(open("stdout", O_WRONLY | O_APPEND), 1) == 1);
    if (rank == 1) CHECK(dup2(open("log", O_RDWR | O_CREAT, 0600), 2) == 2);
    Holdings before = holdings(1);
    OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
    pid_t supervisor = getppid(), mpiexec = parent_of(supervisor);
    OK(MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window));
    if (rank == 1) OK(close(creat("ready", 0600)));

    // Stopped, mpiexec cannot end the ranks for being slow.
    if (rank == 0) {
        while (access("ready", F_OK) != 0) usleep(1000);
        OK(kill(mpiexec, SIGSTOP));
        OK(kill(supervisor, SIGKILL));
    }
    while (getppid() == supervisor) usleep(1000);
    struct pollfd errors = {.fd = 2};
    CHECK(rank == 1 || (poll(&errors, 1, -1) == 1 && errors.revents & POLLERR));

    OK(MPI_Finalize());
    CHECK(deletions == 1 && still_holds(before));
    if (rank == 1) {
        expect_one_warning(2);
        return close(creat("done", 0600));
    }
    sigset_t blocked;
    OK(sigprocmask(SIG_BLOCK, NULL, &blocked));
    CHECK(!sigismember(&blocked, SIGPIPE) && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    while (access("done", F_OK) != 0) usleep(1000);
    passed();
    return kill(mpiexec, SIGCONT);
}
