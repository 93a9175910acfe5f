// Bad arguments to collectives get their error class, and arguments that do not count on a rank are not looked at.
// area: coll
// ranks: 3
#include <mpi.h>
#include "check.h"

#define REFUSED(error_class, call) CHECK(class_of(call) == MPI_ERR_##error_class)

int main(void) {
    start(3);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    int a[3] = {1, 2, 3}, b[3], ones[3] = {1, 1, 1}, places[3] = {0, 1, 2}, negative[3] = {1, -1, 1};

    REFUSED(ROOT, MPI_Bcast(a, 1, MPI_INT, 3, WORLD));
    REFUSED(ROOT, MPI_Bcast(a, 1, MPI_INT, MPI_ROOT, WORLD));
    REFUSED(COUNT, MPI_Allgather(a, 1, MPI_INT, b, -1, MPI_INT, WORLD));
    REFUSED(COUNT, MPI_Alltoallv(a, negative, places, MPI_INT, b, ones, places, MPI_INT, WORLD));
    REFUSED(COUNT, MPI_Reduce_scatter(a, b, negative, MPI_INT, MPI_SUM, WORLD));
    REFUSED(ARG, MPI_Allgatherv(a, 1, MPI_INT, b, NULL, places, MPI_INT, WORLD));
    REFUSED(TYPE, MPI_Alltoall(a, 1, MPI_INT, b, 1, MPI_DATATYPE_NULL, WORLD));
    REFUSED(OP, MPI_Allreduce(a, b, 1, MPI_INT, MPI_OP_NULL, WORLD));
    REFUSED(OP, MPI_Scan(a, b, 1, MPI_FLOAT, MPI_BAND, WORLD));
    REFUSED(BUFFER, MPI_Allreduce(a, NULL, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(BUFFER, MPI_Allreduce(a, a, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(BUFFER, MPI_Allreduce(a, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(BUFFER, MPI_Allgather(a + rank, 1, MPI_INT, a, 1, MPI_INT, WORLD));
    REFUSED(BUFFER, MPI_Reduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, (rank + 1) % 3, WORLD));
    REFUSED(TOPOLOGY, MPI_Neighbor_allgather(a, 1, MPI_INT, b, 1, MPI_INT, WORLD));

    if (rank == 0) {
        OK(MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, a, ones, places, MPI_INT, 0, WORLD));
        CHECK(a[0] == 1 && a[1] == 3 && a[2] == 3);
    } else {
        OK(MPI_Gatherv(a + 2, 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, WORLD));
    }

    // Between groups nothing is in place, scans do not exist, and a bystander's arguments do not count.
    MPI_Comm half, inter;
    OK(MPI_Comm_split(WORLD, rank == 2, 0, &half));
    OK(MPI_Intercomm_create(half, 0, WORLD, rank == 2 ? 0 : 2, 0, &inter));
    OK(MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN));
    REFUSED(BUFFER, MPI_Allreduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, inter));
    REFUSED(COMM, MPI_Scan(a, b, 1, MPI_INT, MPI_SUM, inter));
    if (rank == 0) OK(MPI_Reduce(NULL, NULL, -1, MPI_DATATYPE_NULL, MPI_OP_NULL, MPI_PROC_NULL, inter));
    if (rank == 1) OK(MPI_Reduce(NULL, b, 1, MPI_INT, MPI_SUM, MPI_ROOT, inter));
    if (rank == 2) OK(MPI_Reduce(a + 1, NULL, 1, MPI_INT, MPI_SUM, 1, inter));
    CHECK(rank != 1 || b[0] == 2);

    int code = MPI_Bcast(a, rank == 0 ? 1 : 3, MPI_INT, 0, WORLD);
    CHECK(class_of(code) == (rank == 0 ? MPI_SUCCESS : MPI_ERR_NOT_SAME));
    exercise(WORLD);
    return finish();
}
