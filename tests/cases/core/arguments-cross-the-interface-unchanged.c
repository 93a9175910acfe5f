// Handles survive a trip through integers, sizes too large for an int read MPI_UNDEFINED, and a call writes no more
// than it should.
// area: core
// ranks: 1 singleton
#include <mpi.h>
#include "check.h"

static void convert_handles(void) {
    MPI_Comm copy;
    MPI_Request request;
    OK(MPI_Comm_dup(WORLD, &copy));
    OK(MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, copy, &request));
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(copy)) == copy);
    CHECK(MPI_Request_f2c(MPI_Request_c2f(request)) == request);
    CHECK(MPI_Type_toint(MPI_INT) == (intptr_t)MPI_INT);
    CHECK(MPI_File_fromint(MPI_File_toint(MPI_FILE_NULL)) == MPI_FILE_NULL);
    OK(MPI_Request_free(&request));
    OK(MPI_Comm_free(&copy));
    CHECK(request == MPI_REQUEST_NULL && copy == MPI_COMM_NULL);
}

static void ask_for_a_large_size(void) {
    MPI_Datatype huge;
    MPI_Count large;
    int small[2] = {0, 7};
    OK(MPI_Type_contiguous_c(5LL << 30, MPI_CHAR, &huge));
    OK(MPI_Type_size(huge, small));
    OK(MPI_Type_size_c(huge, &large));
    CHECK(small[0] == MPI_UNDEFINED && small[1] == 7 && large == 5LL << 30);
    OK(MPI_Type_free(&huge));
}

static void keep_the_error_field(void) {
    MPI_Status status = {.MPI_ERROR = 77};
    int received;
    OK(MPI_Sendrecv(&size, 1, MPI_INT, 0, 5, &received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status));
    CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 5 && status.MPI_ERROR == 77);
}

static void complete_a_long_array(void) {
    enum { COUNT = 1000 };
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    for (int i = 0; i < COUNT; i++) OK(MPI_Irecv(NULL, 0, MPI_INT, 0, i, WORLD, &requests[i]));
    for (int i = 0; i < COUNT; i++) OK(MPI_Send(NULL, 0, MPI_INT, 0, i, WORLD));
    OK(MPI_Waitall(COUNT, requests, statuses));
    for (int i = 0; i < COUNT; i++) CHECK(requests[i] == MPI_REQUEST_NULL && statuses[i].MPI_TAG == i);
}

static void name_the_bad_argument(void) {
    char text[MPI_MAX_ERROR_STRING];
    int length, code;
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    code = MPI_Waitall(-3, NULL, MPI_STATUSES_IGNORE);
    OK(MPI_Error_string(code, text, &length));
    CHECK(class_of(code) == MPI_ERR_COUNT && strstr(text, "count is -3"));
    code = MPI_Get_version(&length, NULL);
    OK(MPI_Error_string(code, text, &length));
    CHECK(class_of(code) == MPI_ERR_ARG && strstr(text, "subversion is a null pointer"));
}

int main(void) {
    start(1);
    convert_handles();
    ask_for_a_large_size();
    keep_the_error_field();
    complete_a_long_array();
    name_the_bad_argument();
    return finish();
}
