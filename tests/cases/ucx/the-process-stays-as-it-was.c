// UCX takes no signal handler, leaves no variable and prints nothing, through a fork and several sessions.
// area: ucx
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 2
// flags: --mca pretend_nodes 2 --mca pml ucx --mca crash_backtrace false
// stdout: ^(ok 2\n)+$
// stderr: ^$
#include <mpi.h>
#include <sys/wait.h>
#include "ucx.h"

static void (*handler_of(int number))(int) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    return action.sa_handler;
}

int main(void) {
    void (*before[NSIG])(int);
    for (int number = 1; number < SIGSYS; number++) before[number] = handler_of(number);
    for (int cycle = 0; cycle < 3; cycle++) {
        MPI_Session first, session;
        OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &first));
        for (int number = 1; number < SIGSYS; number++) CHECK(handler_of(number) == before[number]);
        MPI_Comm comm = open_session(&session, "cycle", 2);
        OK(MPI_Session_finalize(&first));
        get_acquainted(comm);
        CHECK(has_loaded_ucx() && !getenv("UCX_ERROR_SIGNALS") && !getenv("UCX_DEBUG_SIGNO"));
        int status;
        if (fork() == 0) exit(0);
        CHECK(wait(&status) > 0 && status == 0);
        exercise(comm);
        OK(MPI_Comm_free(&comm));
        OK(MPI_Session_finalize(&session));
        // The other rank is in its next session meanwhile.
        if (rank == cycle) usleep(50000);
    }
    // No thread of UCX's may take a signal that the program has blocked.
    sigset_t wanted;
    int number;
    sigemptyset(&wanted), sigaddset(&wanted, SIGUSR1), sigprocmask(SIG_BLOCK, &wanted, NULL);
    CHECK(kill(getpid(), SIGUSR1) == 0 && usleep(10000) == 0 && sigwait(&wanted, &number) == 0);
    return passed();
}
