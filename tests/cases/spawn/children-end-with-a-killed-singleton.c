// Children do not outlive a singleton that is killed, aborts, or exits without finalizing.
// area: spawn
// ranks: singleton
#include <mpi.h>
#include <sys/wait.h>
#include "family.h"

static void be_singleton(const char *program, int ending) {
    start(1);
    spawn(program, "child", 2, SELF);
    if (ending == 0) raise(SIGKILL);
    if (ending == 1) MPI_Abort(WORLD, 7);
    exit(7);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        start(2);
        for (;;) pause();
    }
    for (int ending = 0; ending < 3; ending++) {
        int held[2], status;
        OK(pipe(held));
        if (fork() == 0) be_singleton(argv[0], ending);
        close(held[1]);
        // Every descendant has inherited the other end.
        CHECK(read(held[0], &status, 1) == 0 && wait(&status) > 0);
        CHECK(ending == 0 ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 7);
    }
    size = 1;
    return passed();
}
