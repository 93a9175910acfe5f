// ranks: 2
// flags: -memory-alloc-kinds cuda:device,mpi:alloc_mem
#include <mpi.h>
#include "check.h"

// Frees `info`.
static int says(MPI_Info info, const char *key, const char *wanted) {
    char value[MPI_MAX_INFO_VAL] = "";
    int length = sizeof value, found;
    OK(MPI_Info_get_string(info, key, &length, value, &found));
    OK(MPI_Info_free(&info));
    return strcmp(value, wanted) == 0;
}

int main(void) {
    const char *kinds = "mpi_memory_alloc_kinds", *asserted = "mpi_assert_memory_alloc_kinds";
    MPI_Info info, hints;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Win window;
    start(2);
    OK(MPI_Comm_get_info(WORLD, &info));
    CHECK(says(info, kinds, "mpi:alloc_mem,mpi,system"));

    OK(MPI_Info_create(&hints));
    OK(MPI_Info_set(hints, kinds, "system, mpi:win_allocate,mpi:nonsense"));
    OK(MPI_Info_set(hints, asserted, "system"));
    OK(MPI_Session_init(hints, MPI_ERRORS_RETURN, &session));
    OK(MPI_Session_get_info(session, &info));
    CHECK(says(info, kinds, "system,mpi:win_allocate,mpi"));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    OK(MPI_Comm_create_from_group(group, "kinds", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    OK(MPI_Win_create(NULL, 0, 1, hints, comm, &window));
    OK(MPI_Win_get_info(window, &info));
    CHECK(says(info, kinds, "system,mpi:win_allocate,mpi"));
    OK(MPI_Win_get_info(window, &info));
    CHECK(says(info, asserted, "system"));

    OK(MPI_Win_free(&window));
    OK(MPI_Comm_free(&comm));
    OK(MPI_Group_free(&group));
    OK(MPI_Session_finalize(&session));
    OK(MPI_Info_free(&hints));
    return finish();
}
