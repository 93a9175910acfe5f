// Duplicates and splits have their own messages, names and hints, and a bad argument leaves the others in step.
// area: core
// ranks: 4
#include <mpi.h>
#include "check.h"

static int has_hint(MPI_Comm comm, const char *key, const char *expected) {
    MPI_Info info;
    char value[64];
    int found, length = sizeof value;
    OK(MPI_Comm_get_info(comm, &info));
    OK(MPI_Info_get_string(info, key, &length, value, &found));
    OK(MPI_Info_free(&info));
    return found && strcmp(value, expected) == 0;
}

static void keep_names_and_hints(MPI_Comm comm) {
    MPI_Comm child;
    MPI_Info info;
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    OK(MPI_Comm_set_name(comm, " halo  "));
    OK(MPI_Comm_get_name(comm, name, &length));
    CHECK(strcmp(name, " halo") == 0 && length == 5);
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_assert_no_any_tag", "true"));
    OK(MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "mpi:alloc_mem"));
    OK(MPI_Info_set(info, "flavour", "sweet"));
    OK(MPI_Comm_set_info(comm, info));
    CHECK(has_hint(comm, "mpi_assert_no_any_tag", "true") && !has_hint(comm, "flavour", "sweet"));
    CHECK(has_hint(comm, "mpi_assert_memory_alloc_kinds", "mpi:alloc_mem"));
    OK(MPI_Comm_dup(comm, &child));
    OK(MPI_Comm_get_name(child, name, &length));
    CHECK(length == 0 && has_hint(child, "mpi_assert_no_any_tag", "false"));
    CHECK(has_hint(child, "mpi_memory_alloc_kinds", "mpi,system"));
    OK(MPI_Comm_disconnect(&child));
    CHECK(child == MPI_COMM_NULL);
    OK(MPI_Info_free(&info));
}

int main(void) {
    start(4);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    MPI_Comm first, second, reversed, part;
    MPI_Request requests[2];
    int result, received[2];
    OK(MPI_Comm_dup(WORLD, &first));
    OK(MPI_Comm_idup(WORLD, &second, requests));
    OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
    keep_names_and_hints(first);

    // The receive keeps its communicator alive.
    OK(MPI_Irecv(&received[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, first, &requests[0]));
    OK(MPI_Irecv(&received[1], 1, MPI_INT, MPI_ANY_SOURCE, 0, second, &requests[1]));
    OK(MPI_Send((int[]){2}, 1, MPI_INT, rank ^ 1, 0, second));
    OK(MPI_Send((int[]){1}, 1, MPI_INT, rank ^ 1, 0, first));
    OK(MPI_Comm_free(&first));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    CHECK(received[0] == 1 && received[1] == 2);

    result = MPI_Comm_split(WORLD, rank == 2 ? -7 : 0, 0, &part);
    CHECK(class_of(result) == (rank == 2 ? MPI_ERR_ARG : MPI_SUCCESS));
    if (rank != 2) exercise(part);
    OK(MPI_Comm_split(WORLD, 9, -rank, &reversed));
    OK(MPI_Comm_rank(reversed, &result));
    CHECK(result == 3 - rank);
    OK(MPI_Comm_compare(WORLD, reversed, &result));
    CHECK(result == MPI_SIMILAR);
    OK(MPI_Comm_compare(WORLD, second, &result));
    CHECK(result == MPI_CONGRUENT);

    MPI_Group everyone;
    OK(MPI_Comm_group(WORLD, &everyone));
    OK(MPI_Comm_split(WORLD, rank % 2, 0, &part));
    CHECK(class_of(MPI_Comm_create(part, everyone, &first)) == MPI_ERR_GROUP);
    CHECK(class_of(MPI_Comm_create_group(WORLD, everyone, MPI_ANY_TAG, &first)) == MPI_ERR_TAG);
    CHECK(class_of(MPI_Comm_remote_size(WORLD, &result)) == MPI_ERR_COMM);
    first = WORLD;
    CHECK(class_of(MPI_Comm_free(&first)) == MPI_ERR_COMM);
    exercise(part);
    return finish();
}
