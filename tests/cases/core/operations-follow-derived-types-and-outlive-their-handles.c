// Predefined and user operations reduce strided types and leave the gaps alone. A user's function may call MPI, and
// gets a usable datatype even after the program has freed its own handle.
// area: core
// ranks: 3
#include <mpi.h>
#include "check.h"

// Writes the left number's digits before the right one's, for ints that lie an extent apart.
static void concatenate(void *left, void *right, MPI_Count *count, MPI_Datatype *type) {
    MPI_Aint low, extent;
    OK(MPI_Type_get_extent(*type, &low, &extent));
    for (MPI_Count i = 0; i < *count; i++) {
        int high = *(int *)((char *)left + i * extent), *result = (int *)((char *)right + i * extent);
        for (int rest = *result; rest > 0; rest /= 10) high *= 10;
        *result += high;
    }
}

int main(void) {
    MPI_Datatype every_other;
    MPI_Request request;
    MPI_Op op;
    int commutes;
    start(3);
    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other));
    OK(MPI_Type_commit(&every_other));
    OK(MPI_Op_create_c(concatenate, 0, &op));
    OK(MPI_Op_commutative(op, &commutes));
    CHECK(!commutes);

    int mine[] = {rank + 1, -1, rank + 4}, result[] = {10, -2, 20};
    OK(MPI_Reduce_local(mine, result, 2, every_other, MPI_SUM));
    CHECK(result[0] == rank + 11 && result[1] == -2 && result[2] == rank + 24);
    OK(MPI_Reduce_local(mine, result, 1, every_other, op));
    CHECK(result[0] == 101 * rank + 111);

    OK(MPI_Allreduce_init(mine, result, 2, every_other, op, WORLD, MPI_INFO_NULL, &request));
    OK(MPI_Type_free(&every_other));
    OK(MPI_Op_free(&op));
    OK(MPI_Start(&request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(result[0] == 123 && result[1] == -2 && result[2] == 456);
    OK(MPI_Request_free(&request));
    return finish();
}
