// Overlapping groups form communicators from several threads, again and again with the same tags, while each rank
// has opened and closed a different number of sessions.
// area: threads
// ranks: 3
#include <mpi.h>
#include <pthread.h>
#include "check.h"

static MPI_Group everyone;

// Thread 3 takes all ranks; the others leave out the rank with their number.
static void *create(void *argument) {
    int thread = *(int *)argument;
    char tag[] = {'a' + thread / 3, 0};
    MPI_Group group;
    OK(MPI_Group_excl(everyone, thread < 3, &thread, &group));
    for (int round = 0; round < 20; round++) {
        MPI_Comm comm, inner;
        OK(MPI_Comm_create_from_group(thread == rank ? MPI_GROUP_EMPTY : group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
        CHECK((comm == MPI_COMM_NULL) == (thread == rank));
        if (comm == MPI_COMM_NULL) continue;
        OK(MPI_Comm_create_group(comm, group, 0, &inner));
        if (round % 2) OK(MPI_Comm_free(&comm));
        exercise(inner);
    }
    return NULL;
}

int main(void) {
    for (int cycle = 0; cycle < 3; cycle++) {
        MPI_Session session;
        MPI_Comm world = open_session(&session, "all", 3), alone;
        MPI_Info info;
        OK(MPI_Info_create(&info));
        OK(MPI_Info_set(info, "mpi_pset_name", "mpi://SELF"));
        OK(MPI_Comm_split_type(world, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &alone));
        int alone_size;
        OK(MPI_Comm_size(alone, &alone_size));
        CHECK(alone_size == 1);

        pthread_t threads[4];
        int numbers[4] = {0, 1, 2, 3};
        OK(MPI_Comm_group(world, &everyone));
        for (int i = 0; i < 4; i++) OK(pthread_create(&threads[i], NULL, create, &numbers[i]));
        for (int i = 0; i < 4; i++) OK(pthread_join(threads[i], NULL));
        OK(MPI_Session_finalize(&session));
        for (int extra = 0; extra < rank; extra++) {
            OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
            OK(MPI_Session_finalize(&session));
        }
    }
    return passed();
}
