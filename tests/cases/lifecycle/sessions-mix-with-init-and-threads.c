// Sessions open and close from several threads at once, before, during and after the world model.
// area: lifecycle
// ranks: 2
// simulated: 2
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"
#include <pthread.h>

enum { THREADS = 3, CYCLES = 30 };

static void *cycle(void *tag) {
    for (int i = 0; i < CYCLES; i++) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm comm;
        int sum = 1;
        OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
        OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
        OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
        OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm));
        CHECK(sum == 2);
        if (i % 2) OK(MPI_Comm_free(&comm));
        OK(MPI_Group_free(&group));
        OK(MPI_Session_finalize(&session));
    }
    return NULL;
}

static void cycle_in_threads(void) {
    char *tags[THREADS] = {"a", "b", "c"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, cycle, tags[i]));
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
}

static void *expect_not_main(void *unused) {
    int is_main;
    OK(MPI_Is_thread_main(&is_main));
    CHECK(!is_main);
    return NULL;
}

int main(void) {
    MPI_Session survivor;
    pthread_t other;
    int flag, level;
    cycle_in_threads();
    OK(MPI_Initialized(&flag));
    CHECK(!flag);

    start_threaded(2);
    OK(MPI_Query_thread(&level));
    OK(MPI_Is_thread_main(&flag));
    CHECK(level == MPI_THREAD_MULTIPLE && flag);
    OK(pthread_create(&other, NULL, expect_not_main, NULL));
    OK(pthread_join(other, NULL));
    cycle_in_threads();
    MPI_Comm comm = open_session(&survivor, "survivor", 2);
    OK(MPI_Finalize());

    exercise(comm);
    OK(MPI_Session_finalize(&survivor));
    cycle_in_threads();
    OK(MPI_Finalized(&flag));
    CHECK(flag);
    return passed();
}
