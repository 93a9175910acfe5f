// Ranks that were built for different ABIs exchange messages, reduce, split and share a window.
#include <mpi.h>

#include "../cases/check.h"

int main(void) {
    start(0);
    exercise(WORLD);

    int left = (rank + size - 1) % size, right = (rank + 1) % size, count;
    double sent[3] = {rank, 1, 2}, got[4];
    MPI_Status status;
    OK(MPI_Sendrecv(sent, 3, MPI_DOUBLE, right, rank, got, 4, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status));
    OK(MPI_Get_count(&status, MPI_DOUBLE, &count));
    CHECK(got[0] == left && status.MPI_SOURCE == left && status.MPI_TAG == left && count == 3);

    struct { double value; int rank; } best = {rank == 1, rank};
    OK(MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD));
    CHECK(best.rank == 1);

    MPI_Comm node;
    OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    exercise(node);

    int *total, one = 1;
    MPI_Win window;
    OK(MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, node, &total, &window));
    *total = 0;
    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window));
    OK(MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    CHECK(*total == (rank == 0 ? size : 0));
    OK(MPI_Win_free(&window));
    OK(MPI_Comm_free(&node));
    return finish();
}
