// A generalized request wakes its waiter from another thread, and each callback runs when the standard says.
// area: p2p
// ranks: 1
#include <mpi.h>
#include <pthread.h>
#include "check.h"

static int queries, frees, cancels, free_code;

static int query(void *state, MPI_Status *status) {
    CHECK(state == &queries);
    queries++;
    OK(MPI_Status_set_source(status, 4));
    OK(MPI_Status_set_cancelled(status, cancels));
    return MPI_Status_set_elements(status, MPI_2INT, 5);
}

static int release(void *state) { return frees++, free_code; }

static int cancel(void *state, int is_complete) { return cancels += 1 + is_complete, MPI_SUCCESS; }

static MPI_Request begin(void) {
    MPI_Request request;
    queries = frees = cancels = 0;
    OK(MPI_Grequest_start(query, release, cancel, &queries, &request));
    return request;
}

static void *complete_later(void *request) {
    usleep(100000);
    OK(MPI_Grequest_complete(request));
    return NULL;
}

int main(void) {
    start_threaded(1);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    MPI_Status status;
    MPI_Request request;
    pthread_t thread;
    int flag, count;
    for (int any = 0; any < 2; any++) {
        request = begin();
        OK(MPI_Test(&request, &flag, &status));
        OK(pthread_create(&thread, NULL, complete_later, request));
        OK(any ? MPI_Waitany(1, &request, &count, &status) : MPI_Wait(&request, &status));
        OK(pthread_join(thread, NULL));
        CHECK(!flag && queries == 1 && frees == 1 && status.MPI_SOURCE == 4 && request == MPI_REQUEST_NULL);
    }
    OK(MPI_Get_elements(&status, MPI_2INT, &count));
    CHECK(count == 5);
    OK(MPI_Get_count(&status, MPI_2INT, &count));
    CHECK(count == MPI_UNDEFINED);

    MPI_Request copy = request = begin();
    OK(MPI_Request_free(&request));
    CHECK(frees == 0);
    OK(MPI_Grequest_complete(copy));
    CHECK(frees == 1 && queries == 0 && MPI_Grequest_complete(copy) == MPI_ERR_REQUEST);

    request = begin();
    OK(MPI_Cancel(&request));
    OK(MPI_Grequest_complete(request));
    OK(MPI_Cancel(&request));
    OK(MPI_Request_get_status(request, &flag, &status));
    OK(MPI_Test_cancelled(&status, &flag));
    CHECK(flag && cancels == 3 && frees == 0);
    free_code = MPI_ERR_IO;
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_ERR_IO && queries == 2 && frees == 1);
    return finish();
}
