// external32 and a program's own representation change the bytes, and the distances in a view that count elements.
// area: io
// ranks: 1
#include "files.h"

static int verdict;

static int to_file(void *native, MPI_Datatype type, int count, void *stored, MPI_Offset first, void *state) {
    for (int i = 0; i < count; i++) ((short *)stored)[i] = ((int *)native)[first + i];
    return *(int *)state;
}

static int from_file(void *native, MPI_Datatype type, int count, void *stored, MPI_Offset first, void *state) {
    for (int i = 0; i < count; i++) ((int *)native)[first + i] = ((short *)stored)[i];
    return *(int *)state;
}

static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *state) {
    *extent = 2;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void expect_extent(MPI_File file, MPI_Datatype *type, MPI_Aint expected) {
    MPI_Aint extent;
    OK(MPI_File_get_type_extent(file, *type, &extent));
    CHECK(extent == expected);
    OK(MPI_Type_free(type));
}

// A long takes 4 bytes in external32.
static void constructors_rescale(MPI_File file) {
    MPI_Datatype type, members[] = {MPI_LONG, MPI_CHAR};
#define EXPECT(call, extent) (OK(call), expect_extent(file, &type, extent))
    EXPECT(MPI_Type_dup(MPI_LONG, &type), 4);
    EXPECT(MPI_Type_contiguous_c(3, MPI_LONG, &type), 12);
    EXPECT(MPI_Type_vector(2, 1, 5, MPI_LONG, &type), 24);
    EXPECT(MPI_Type_create_hvector(2, 1, 40, MPI_LONG, &type), 44);
    EXPECT(MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 3}, MPI_LONG, &type), 20);
    EXPECT(MPI_Type_create_indexed_block(2, 3, (int[]){0, 4}, MPI_LONG, &type), 28);
    EXPECT(MPI_Type_create_hindexed_c(2, (MPI_Count[]){1, 2}, (MPI_Count[]){0, 16}, MPI_LONG, &type), 24);
    EXPECT(MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){0, 16}, MPI_LONG, &type), 20);
    EXPECT(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, members, &type), 9);
    EXPECT(MPI_Type_create_resized(MPI_LONG, 8, 24, &type), 24);
    EXPECT(MPI_Type_create_subarray(2, (int[]){3, 5}, (int[]){1, 2}, (int[]){1, 1}, MPI_ORDER_C, MPI_LONG, &type), 60);
    int block[] = {MPI_DISTRIBUTE_BLOCK}, automatic[] = {MPI_DISTRIBUTE_DFLT_DARG};
    EXPECT(MPI_Type_create_darray_c(2, 1, 1, (MPI_Count[]){7}, block, automatic, (int[]){2}, MPI_ORDER_C, MPI_LONG, &type), 28);
}

static void expect_bytes(const void *expected, size_t len) {
    char found[64];
    FILE *plain = fopen("data", "rb");
    CHECK(plain && fread(found, 1, sizeof found, plain) == len && !fclose(plain) && !memcmp(found, expected, len));
}

int main(void) {
    MPI_Datatype filetype, etype, pair;
    MPI_Status status;
    MPI_Offset displacement;
    char name[MPI_MAX_DATAREP_STRING];
    long longs[4] = {7, 7, 7, 7};
    int ints[3] = {7, 7, 7};
    start(1);
    MPI_File file = open_file("data", SCRATCH);
    OK(MPI_Type_vector(2, 1, 2, MPI_LONG, &filetype));
    set_view(file, 1, MPI_LONG, filetype, "external32");
    constructors_rescale(file);
    OK(MPI_File_write_all(file, (long[]){1, -2, 258}, 3, MPI_LONG, &status));
    CHECK(count_of(status, MPI_LONG) == 3);
    expect_bytes("\0" "\0\0\0\1" "\0\0\0\0" "\xff\xff\xff\xfe" "\0\0\1\2", 17);
    OK(MPI_Type_contiguous(2, MPI_LONG, &pair));
    OK(MPI_Type_commit(&pair));
    OK(MPI_File_read_at(file, 0, longs, 2, pair, &status));
    CHECK(count_of(status, pair) == 3 && longs[0] == 1 && longs[1] == -2 && longs[2] == 258 && longs[3] == 7);
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, name));
    CHECK(displacement == 1 && etype == MPI_LONG && !strcmp(name, "external32"));
    expect_extent(file, &filetype, 12);

    OK(MPI_Register_datarep("shorts", from_file, to_file, extent_in_file, &verdict));
    FAILS(MPI_Register_datarep("shorts", from_file, to_file, extent_in_file, NULL), MPI_ERR_DUP_DATAREP);
    FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "other", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    FAILS(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "shorts", MPI_INFO_NULL), MPI_ERR_CONVERSION);
    OK(MPI_File_set_size(file, 0));
    set_view(file, 0, MPI_INT, MPI_INT, "shorts");
    OK(MPI_File_write_at(file, 1, (int[]){5, -6}, 2, MPI_INT, MPI_STATUS_IGNORE));
    expect_bytes((short[]){0, 5, -6}, 6);
    OK(MPI_File_read_at_all(file, 1, ints, 3, MPI_INT, &status));
    CHECK(count_of(status, MPI_INT) == 2 && ints[0] == 5 && ints[1] == -6 && ints[2] == 7);
    verdict = 1;
    FAILS(MPI_File_write(file, ints, 1, MPI_INT, &status), MPI_ERR_CONVERSION);
    OK(MPI_Type_free(&pair));
    OK(MPI_File_close(&file));
    return finish();
}
