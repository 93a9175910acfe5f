// A struct's extent gets the compiler's padding, and it survives both representations, also from MPI_BOTTOM.
// area: core
// ranks: 1
// valgrind: always
#include <mpi.h>
#include <stddef.h>
#include "check.h"

struct record {
    long double mass;
    long id;
    char kind;
};

static const struct record original[2] = {{-3, -2, 'a'}, {0.1L, 70000, 'b'}};

static MPI_Datatype record_at(MPI_Aint base) {
    MPI_Aint starts[] = {base, MPI_Aint_add(base, offsetof(struct record, id)),
        MPI_Aint_add(base, offsetof(struct record, kind))};
    MPI_Datatype type, members[] = {MPI_LONG_DOUBLE, MPI_LONG, MPI_CHAR};
    OK(MPI_Type_create_struct(3, (int[]){1, 1, 1}, starts, members, &type));
    OK(MPI_Type_commit(&type));
    return type;
}

static void check_and_clear(struct record *copy) {
    for (int i = 0; i < 2; i++)
        CHECK(copy[i].mass == original[i].mass && copy[i].id == original[i].id && copy[i].kind == original[i].kind);
    memset(copy, 0, sizeof original);
}

int main(void) {
    struct record copy[2];
    unsigned char packed[64];
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Aint address, low, extent, written = 0, consumed = 0, needed;
    int position = 3, bytes, len;
    start(1);
    OK(MPI_Get_address(copy, &address));
    MPI_Datatype relative = record_at(0), absolute = record_at(address);
    OK(MPI_Type_get_extent(absolute, &low, &extent));
    CHECK(MPI_Aint_diff(low, address) == 0 && extent == sizeof(struct record));
    OK(MPI_Type_get_true_extent(relative, &low, &extent));
    CHECK(low == 0 && extent == offsetof(struct record, kind) + 1);

    OK(MPI_Pack_size(2, relative, WORLD, &bytes));
    OK(MPI_Pack(original, 2, relative, packed, sizeof packed, &position, WORLD));
    CHECK(bytes == 50 && position == 53);
    position = 3;
    OK(MPI_Unpack(packed, 53, &position, MPI_BOTTOM, 2, absolute, WORLD));
    check_and_clear(copy);

    OK(MPI_Pack_external_size("external32", 2, relative, &needed));
    OK(MPI_Pack_external("external32", original, 2, relative, packed, needed, &written));
    CHECK(needed == 42 && written == 42 && memcmp(packed, "\xc0\x00\x80\x00", 4) == 0);
    CHECK(memcmp(packed + 16, "\xff\xff\xff\xfe" "a", 5) == 0);
    OK(MPI_Unpack_external("external32", packed, written, &consumed, MPI_BOTTOM, 2, absolute));
    check_and_clear(copy);

    OK(MPI_Type_set_name(relative, " record  "));
    OK(MPI_Type_get_name(relative, name, &len));
    CHECK(strcmp(name, " record") == 0 && len == 7);
    OK(MPI_Type_free(&relative));
    OK(MPI_Type_free(&absolute));
    return finish();
}
