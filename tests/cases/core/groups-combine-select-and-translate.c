// Group constructors keep the standard's order, give MPI_GROUP_EMPTY when nobody is left, and refuse bad ranks.
// area: core
// ranks: 5
#include <mpi.h>
#include "check.h"

static MPI_Group world;

// Checks the group's members, by their ranks in the world, and frees it.
static void expect(MPI_Group *group, int count, const int members[]) {
    int found[5], group_size;
    OK(MPI_Group_size(*group, &group_size));
    CHECK(group_size == count);
    OK(MPI_Group_translate_ranks(*group, count, (int[]){0, 1, 2, 3, 4}, world, found));
    CHECK(memcmp(found, members, count * sizeof(int)) == 0);
    OK(MPI_Group_free(group));
    CHECK(*group == MPI_GROUP_NULL);
}

int main(void) {
    start(5);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    MPI_Group even, some, made;
    int result, translated[3];
    OK(MPI_Comm_group(WORLD, &world));
    OK(MPI_Group_range_incl(world, 1, (int[][3]){{4, 0, -2}}, &even));
    OK(MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &some));

    OK(MPI_Group_rank(even, &result));
    CHECK(result == (rank % 2 ? MPI_UNDEFINED : 2 - rank / 2));
    OK(MPI_Group_translate_ranks(some, 3, (int[]){0, MPI_PROC_NULL, 1}, even, translated));
    CHECK(translated[0] == MPI_UNDEFINED && translated[1] == MPI_PROC_NULL && translated[2] == 2);

    OK(MPI_Group_union(even, some, &made));
    expect(&made, 4, (int[]){4, 2, 0, 3});
    OK(MPI_Group_intersection(some, even, &made));
    expect(&made, 2, (int[]){0, 2});
    OK(MPI_Group_excl(even, 1, (int[]){1}, &made));
    expect(&made, 2, (int[]){4, 0});
    OK(MPI_Group_range_excl(world, 2, (int[][3]){{0, 0, 1}, {4, 2, -2}}, &made));
    expect(&made, 2, (int[]){1, 3});
    OK(MPI_Group_difference(even, world, &made));
    CHECK(made == MPI_GROUP_EMPTY);
    expect(&made, 0, translated);
    OK(MPI_Group_union(even, world, &made));
    OK(MPI_Group_compare(made, world, &result));
    CHECK(result == MPI_SIMILAR);

    CHECK(class_of(MPI_Group_incl(world, 2, (int[]){1, 1}, &made)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Group_excl(world, 1, (int[]){5}, &made)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Group_incl(world, -1, translated, &made)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Group_range_incl(world, 1, (int[][3]){{0, 4, 0}}, &made)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Group_translate_ranks(even, 1, (int[]){3}, world, translated)) == MPI_ERR_RANK);
    MPI_Group stale = some;
    OK(MPI_Group_free(&some));
    CHECK(class_of(MPI_Group_size(stale, &result)) == MPI_ERR_GROUP);
    return finish();
}
