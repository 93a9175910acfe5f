// Envelopes and contents repeat what each constructor was given, in its plain and its large-count form.
// area: core
// ranks: 1
#include <mpi.h>
#include "check.h"

#define LIST(type, ...) (type[]){__VA_ARGS__}
#define INTS(...) LIST(int, __VA_ARGS__)
#define AINTS(...) LIST(MPI_Aint, __VA_ARGS__)
#define COUNTS(...) LIST(MPI_Count, __VA_ARGS__)

static MPI_Datatype type;

// Checks `type` against "integers | addresses | large counts" and frees it. It was made from MPI_INT alone.
static void expect(int combiner, const char *arguments) {
    MPI_Count ints, aints, counts, types, count[16];
    MPI_Aint aint[16];
    MPI_Datatype inner[2];
    int found, integer[16], small[3];
    char text[200] = "", *end = text;
    OK(MPI_Type_get_envelope_c(type, &ints, &aints, &counts, &types, &found));
    OK(MPI_Type_get_contents_c(type, 16, 16, 16, 2, integer, aint, count, inner));
    for (int i = 0; i < ints; i++) end += sprintf(end, "%d ", integer[i]);
    end += sprintf(end, "|");
    for (int i = 0; i < aints; i++) end += sprintf(end, " %ld", (long)aint[i]);
    end += sprintf(end, " |");
    for (int i = 0; i < counts; i++) end += sprintf(end, " %lld", (long long)count[i]);
    if (found != combiner || strcmp(text, arguments) != 0) fail(__LINE__, text);
    CHECK(types >= 1 && inner[types - 1] == MPI_INT);
    int code = MPI_Type_get_envelope(type, &small[0], &small[1], &small[2], &found);
    CHECK(class_of(code) == (counts > 0 ? MPI_ERR_TYPE : MPI_SUCCESS));
    OK(MPI_Type_free(&type));
}

static void plain_forms(void) {
    OK(MPI_Type_dup(MPI_INT, &type));
    expect(MPI_COMBINER_DUP, "| |");
    OK(MPI_Type_contiguous(3, MPI_INT, &type));
    expect(MPI_COMBINER_CONTIGUOUS, "3 | |");
    OK(MPI_Type_vector(3, 2, -5, MPI_INT, &type));
    expect(MPI_COMBINER_VECTOR, "3 2 -5 | |");
    OK(MPI_Type_create_hvector(3, 2, 40, MPI_INT, &type));
    expect(MPI_COMBINER_HVECTOR, "3 2 | 40 |");
    OK(MPI_Type_indexed(2, INTS(1, 0), INTS(7, 9), MPI_INT, &type));
    expect(MPI_COMBINER_INDEXED, "2 1 0 7 9 | |");
    OK(MPI_Type_create_hindexed(2, INTS(1, 3), AINTS(8, 16), MPI_INT, &type));
    expect(MPI_COMBINER_HINDEXED, "2 1 3 | 8 16 |");
    OK(MPI_Type_create_indexed_block(2, 3, INTS(0, 5), MPI_INT, &type));
    expect(MPI_COMBINER_INDEXED_BLOCK, "2 3 0 5 | |");
    OK(MPI_Type_create_hindexed_block(2, 3, AINTS(0, 20), MPI_INT, &type));
    expect(MPI_COMBINER_HINDEXED_BLOCK, "2 3 | 0 20 |");
    OK(MPI_Type_create_struct(2, INTS(1, 3), AINTS(0, 8), LIST(MPI_Datatype, MPI_INT, MPI_INT), &type));
    expect(MPI_COMBINER_STRUCT, "2 1 3 | 0 8 |");
    OK(MPI_Type_create_subarray(2, INTS(8, 9), INTS(2, 3), INTS(4, 5), MPI_ORDER_C, MPI_INT, &type));
    expect(MPI_COMBINER_SUBARRAY, "2 8 9 2 3 4 5 12 | |");
    OK(MPI_Type_create_darray(4, 1, 1, INTS(50), INTS(MPI_DISTRIBUTE_CYCLIC), INTS(3), INTS(4), MPI_ORDER_C,
        MPI_INT, &type));
    expect(MPI_COMBINER_DARRAY, "4 1 1 50 18 3 4 12 | |");
    OK(MPI_Type_create_resized(MPI_INT, -4, 12, &type));
    expect(MPI_COMBINER_RESIZED, "| -4 12 |");
}

static void large_forms(void) {
    int bytes;
    MPI_Count large_bytes;
    OK(MPI_Type_contiguous_c(5000000000, MPI_INT, &type));
    OK(MPI_Type_size(type, &bytes));
    OK(MPI_Type_size_c(type, &large_bytes));
    CHECK(bytes == MPI_UNDEFINED && large_bytes == 20000000000);
    expect(MPI_COMBINER_CONTIGUOUS, "| | 5000000000");
    OK(MPI_Type_create_hvector_c(3, 2, 40, MPI_INT, &type));
    expect(MPI_COMBINER_HVECTOR, "| | 3 2 40");
    OK(MPI_Type_create_struct_c(1, COUNTS(3), COUNTS(8), LIST(MPI_Datatype, MPI_INT), &type));
    expect(MPI_COMBINER_STRUCT, "| | 1 3 8");
    OK(MPI_Type_create_subarray_c(1, COUNTS(8), COUNTS(2), COUNTS(4), MPI_ORDER_FORTRAN, MPI_INT, &type));
    expect(MPI_COMBINER_SUBARRAY, "1 15 | | 8 2 4");
    OK(MPI_Type_create_darray_c(4, 1, 1, COUNTS(50), INTS(MPI_DISTRIBUTE_BLOCK), INTS(13), INTS(4), MPI_ORDER_C,
        MPI_INT, &type));
    expect(MPI_COMBINER_DARRAY, "4 1 1 17 13 4 12 | | 50");
    OK(MPI_Type_create_resized_c(MPI_INT, -4, 12, &type));
    expect(MPI_COMBINER_RESIZED, "| | -4 12");
}

// Each level is freed at once, so only the outermost keeps the chain alive.
static void freed_inputs_can_be_decoded(void) {
    MPI_Datatype outer;
    OK(MPI_Type_vector(3, 2, 5, MPI_INT, &type));
    for (int level = 0; level < 50000; level++) {
        OK(MPI_Type_dup(type, &outer));
        OK(MPI_Type_free(&type));
        type = outer;
    }
    OK(MPI_Type_free(&type));
    OK(MPI_Type_contiguous(3, MPI_INT, &type));
    OK(MPI_Type_dup(type, &outer));
    OK(MPI_Type_free(&type));
    OK(MPI_Type_get_contents(outer, 0, 0, 1, NULL, NULL, &type));
    OK(MPI_Type_free(&outer));
    expect(MPI_COMBINER_CONTIGUOUS, "3 | |");
}

static void types_are_found_by_their_properties(void) {
    MPI_Datatype again;
    int bytes, arguments[2];
    OK(MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type));
    OK(MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again));
    OK(MPI_Type_size(type, &bytes));
    OK(MPI_Type_get_contents(type, 2, 0, 0, arguments, NULL, NULL));
    CHECK(type == again && bytes == 8 && arguments[0] == 10 && arguments[1] == MPI_UNDEFINED);
    CHECK(class_of(MPI_Type_free(&again)) == MPI_ERR_TYPE);
    OK(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
    CHECK(type == MPI_COMPLEX16);
    OK(MPI_Type_get_value_index(MPI_SHORT, MPI_INT, &type));
    CHECK(type == MPI_SHORT_INT);
    OK(MPI_Type_get_value_index(MPI_BYTE, MPI_FLOAT, &type));
    CHECK(type == MPI_DATATYPE_NULL);
}

int main(void) {
    start(1);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    plain_forms();
    large_forms();
    freed_inputs_can_be_decoded();
    types_are_found_by_their_properties();
    return finish();
}
