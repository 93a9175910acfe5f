// The initial error handler is that of the predefined communicators, and serves calls outside init and finalize.
// area: spawn
// ranks: 1
// flags: -initial-errhandler MPI_ERRORS_ABORT
#include <mpi.h>
#include "family.h"

static void expect(MPI_Comm comm, MPI_Errhandler wanted, const char *name) {
    MPI_Errhandler handler;
    char value[64];
    int length = sizeof value, is_set;
    OK(MPI_Comm_get_errhandler(comm, &handler));
    CHECK(handler == wanted);
    OK(MPI_Errhandler_free(&handler));
    OK(MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &length, value, &is_set));
    CHECK(is_set && strcmp(value, name) == 0);
}

static void join_and_leave(MPI_Errhandler wanted, const char *name) {
    start(1);
    MPI_Comm comms[] = {WORLD, SELF, parent()};
    for (int i = 0; i < 3; i++) expect(comms[i], wanted, name);
    OK(MPI_Comm_disconnect(&comms[2]));
    OK(MPI_Finalize());
}

static int spawn_with(char *program, char *role, const char *key, const char *value) {
    MPI_Comm child;
    MPI_Info info = info_of(key, value);
    char *arguments[] = {role, NULL};
    int code = MPI_Comm_spawn(program, arguments, 1, info, 0, SELF, &child, MPI_ERRCODES_IGNORE);
    OK(MPI_Info_free(&info));
    return code ? code : MPI_Comm_disconnect(&child);
}

int main(int argc, char **argv) {
    if (is_role(argc, argv, "returns")) {
        CHECK(class_of(MPI_Info_set(MPI_INFO_NULL, "a", "b")) == MPI_ERR_INFO);
        join_and_leave(MPI_ERRORS_RETURN, "mpi_errors_return");
        CHECK(MPI_Barrier(WORLD) != MPI_SUCCESS);
    }
    if (is_role(argc, argv, "fatal")) join_and_leave(MPI_ERRORS_ARE_FATAL, "mpi_errors_are_fatal");
    if (is_role(argc, argv, "heir")) join_and_leave(MPI_ERRORS_ABORT, "mpi_errors_abort");
    if (argc > 1) return 0;

    start(1);
    expect(WORLD, MPI_ERRORS_ABORT, "mpi_errors_abort");
    OK(MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN));
    OK(spawn_with(argv[0], "returns", "mpi_initial_errhandler", "MPI_Errors_Return"));
    OK(spawn_with(argv[0], "fatal", "mpi_initial_errhandler", "mpi_errors_are_fatal"));
    OK(spawn_with(argv[0], "heir", "unrelated", "key"));
    CHECK(class_of(spawn_with(argv[0], "heir", "mpi_initial_errhandler", "ignore")) == MPI_ERR_INFO_VALUE);
    return finish();
}
