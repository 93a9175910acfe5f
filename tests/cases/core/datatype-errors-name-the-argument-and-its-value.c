// Bad arguments to datatype, packing and operation calls get the right class and a cause, and change nothing.
// area: core
// ranks: 1
#include <mpi.h>
#include "check.h"

#define INTS(...) (int[]){__VA_ARGS__}
#define REFUSED(call, class, cause) refused(__LINE__, call, class, cause)

static void refused(int line, int code, int class, const char *cause) {
    char text[MPI_MAX_ERROR_STRING];
    int len;
    OK(MPI_Error_string(code, text, &len));
    if (class_of(code) != class || !strstr(text, cause)) fail(line, text);
}

int main(void) {
    MPI_Datatype type = MPI_DATATYPE_NULL, named = MPI_INT, members[] = {MPI_INT, MPI_DATATYPE_NULL};
    MPI_Op op = MPI_SUM;
    MPI_Aint starts[] = {0, 4}, bytes;
    int data[4] = {0}, other[4] = {0}, position = 4, block[] = {MPI_DISTRIBUTE_BLOCK};
    start(1);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));

    REFUSED(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
    REFUSED(MPI_Type_contiguous_c(1LL << 62, MPI_INT, &type), MPI_ERR_ARG, "does not fit");
    REFUSED(MPI_Type_vector(1, -2, 1, MPI_INT, &type), MPI_ERR_ARG, "blocklength is -2");
    REFUSED(MPI_Type_indexed(2, INTS(1, -3), INTS(0, 1), MPI_INT, &type),
            MPI_ERR_ARG, "array_of_blocklengths[1] is -3");
    REFUSED(MPI_Type_indexed(2, INTS(1, 1), NULL, MPI_INT, &type), MPI_ERR_ARG, "array_of_displacements");
    REFUSED(MPI_Type_create_struct(2, INTS(1, 1), starts, members, &type), MPI_ERR_TYPE, "array_of_types[1]");
    REFUSED(MPI_Type_create_subarray(1, INTS(8), INTS(4), INTS(5), MPI_ORDER_C, MPI_INT, &type),
            MPI_ERR_ARG, "array_of_starts[0] is 5");
    REFUSED(MPI_Type_create_subarray(1, INTS(8), INTS(4), INTS(0), 99, MPI_INT, &type), MPI_ERR_ARG, "order is 99");
    REFUSED(MPI_Type_create_darray(3, 0, 1, INTS(8), block, INTS(4), INTS(2), MPI_ORDER_C, MPI_INT, &type),
            MPI_ERR_ARG, "size is 3");
    REFUSED(MPI_Type_create_darray(2, 2, 1, INTS(8), block, INTS(4), INTS(2), MPI_ORDER_C, MPI_INT, &type),
            MPI_ERR_RANK, "rank is 2");
    REFUSED(MPI_Type_create_darray(2, 0, 1, INTS(8), block, INTS(3), INTS(2), MPI_ORDER_C, MPI_INT, &type),
            MPI_ERR_ARG, "array_of_dargs[0] is 3");
    REFUSED(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG, "size is 3");
    REFUSED(MPI_Type_create_f90_real(99, 1, &type), MPI_ERR_ARG, "p is 99");
    REFUSED(MPI_Type_free(&named), MPI_ERR_TYPE, "MPI_INT");
    REFUSED(MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE, "predefined");
    CHECK(type == MPI_DATATYPE_NULL && named == MPI_INT);

    members[1] = MPI_FLOAT;
    OK(MPI_Type_create_struct(2, INTS(1, 1), starts, members, &type));
    REFUSED(MPI_Type_get_contents(type, 2, 2, 2, data, starts, members), MPI_ERR_ARG, "max_integers is 2");
    REFUSED(MPI_Pack(data, 1, type, other, 16, &position, MPI_COMM_SELF), MPI_ERR_TYPE, "MPI_Type_commit");
    OK(MPI_Type_commit(&type));
    REFUSED(MPI_Pack(data, 2, type, other, 16, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE, "outsize is 16");
    REFUSED(MPI_Unpack(data, 11, &position, other, 1, type, MPI_COMM_SELF), MPI_ERR_TRUNCATE, "insize is 11");
    REFUSED(MPI_Pack(NULL, 1, type, other, 16, &position, MPI_COMM_SELF), MPI_ERR_BUFFER, "null");
    REFUSED(MPI_Pack_external_size("internal", 1, type, &bytes), MPI_ERR_UNSUPPORTED_DATAREP, "internal");
    CHECK(position == 4);

    REFUSED(MPI_Reduce_local(data, other, 1, type, MPI_SUM), MPI_ERR_OP, "mixes");
    REFUSED(MPI_Reduce_local(data, other, 1, MPI_FLOAT, MPI_BAND), MPI_ERR_OP, "MPI_BAND does not apply to MPI_FLOAT");
    REFUSED(MPI_Reduce_local(data, other, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP, "accumulates");
    REFUSED(MPI_Reduce_local(MPI_IN_PLACE, other, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    REFUSED(MPI_Reduce_local(data, data, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "must differ");
    REFUSED(MPI_Op_free(&op), MPI_ERR_OP, "MPI_SUM");
    return finish();
}
