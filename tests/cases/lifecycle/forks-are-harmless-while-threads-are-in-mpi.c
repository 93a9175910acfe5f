// A child that is forked while another thread is inside MPI can ask for its rank and finalize, is refused anything else
// without touching the job, and may run an MPI program of its own, which becomes a job of one rank.
// area: lifecycle
// ranks: 2
// valgrind: never, because a child cannot reach what the threads that stayed behind have allocated
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include "check.h"

static atomic_int has_forked_enough;

static void *keep_busy(void *unused) {
    for (int is_over = 0; !is_over;) {
        MPI_Comm copy;
        OK(MPI_Comm_dup(WORLD, &copy));
        is_over = has_forked_enough;
        OK(MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LAND, copy));
        OK(MPI_Comm_free(&copy));
        // Local calls hold the lock nearly all the time, so most forks land inside one.
        for (int i = 0; i < 200; i++) {
            OK(MPI_Comm_dup(MPI_COMM_SELF, &copy));
            OK(MPI_Comm_free(&copy));
        }
    }
    return NULL;
}

static void be_the_child(void) {
    int parent, is_finalized;
    OK(MPI_Comm_rank(WORLD, &parent));
    OK(MPI_Finalized(&is_finalized));
    CHECK(parent == rank && is_finalized);
    CHECK(MPI_Barrier(WORLD) != MPI_SUCCESS);
    OK(MPI_Finalize());
    exit(0);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        start(1);
        exercise(WORLD);
        return MPI_Finalize();
    }
    pthread_t thread;
    char command[4096];
    start_threaded(2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(pthread_create(&thread, NULL, keep_busy, NULL));
    for (int i = 0; i < 150; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) be_the_child();
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    snprintf(command, sizeof command, "'%s' nested", argv[0]);
    OK(system(command));
    has_forked_enough = 1;
    OK(pthread_join(thread, NULL));
    exercise(WORLD);
    return finish();
}
