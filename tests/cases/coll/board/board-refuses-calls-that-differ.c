// On a board, ranks that differ in the call, the root or the length get an error, and later calls work. Bad arguments
// are refused there as anywhere.
// area: coll
// ranks: 2
// flags: --mca coll_xhc_priority 100
#include <mpi.h>
#include "check.h"

static void expect(int code, int error_class, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    OK(MPI_Error_string(code, text, &length));
    CHECK(class_of(code) == error_class && strstr(text, words));
    exercise(WORLD);
}

int main(void) {
    int in[20] = {0}, out[20];
    start(2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    for (int i = 0; i < 3; i++) {
        exercise(WORLD);
        OK(MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, 0, WORLD));
    }
    expect(rank ? MPI_Barrier(WORLD) : MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_NOT_SAME, "another collective");
    int code = rank ? MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, 0, WORLD) : MPI_Bcast(out, 1, MPI_INT, 1, WORLD);
    expect(code, rank ? MPI_SUCCESS : MPI_ERR_NOT_SAME, rank ? "" : "Rank 1 is in another");
    for (int longer = 2; longer < 20; longer *= 3) {
        code = MPI_Allreduce(in, out, rank ? longer : 1, MPI_INT, MPI_SUM, WORLD);
        expect(code, rank ? MPI_ERR_NOT_SAME : MPI_ERR_TRUNCATE, rank ? "Rank 0 sent 4 bytes" : "allow 4");
    }
    expect(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "");
    expect(MPI_Allreduce(NULL, out, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "");
    expect(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "");
    expect(MPI_Allreduce(in, out, -1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT, "");
    expect(MPI_Allreduce(in, out, 1, MPI_INT, MPI_REPLACE, WORLD), MPI_ERR_OP, "");
    expect(MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_BAND, WORLD), MPI_ERR_OP, "");
    expect(MPI_Reduce(in, out, 1, MPI_INT, MPI_OP_NULL, 0, WORLD), MPI_ERR_OP, "");
    expect(MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, 2, WORLD), MPI_ERR_ROOT, "");
    expect(MPI_Bcast(out, 1, MPI_INT, -1, WORLD), MPI_ERR_ROOT, "");
    return finish();
}
