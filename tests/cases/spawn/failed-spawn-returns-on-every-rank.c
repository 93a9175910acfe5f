// A spawn that cannot succeed is an error on all parents. It does not fail the job, and the next one works.
// area: spawn
// ranks: singleton 3
#include <mpi.h>
#include "family.h"

static void refused(int wanted, const char *cause, const char *program, const char *role, int ranks, MPI_Info info) {
    MPI_Comm children = WORLD;
    char *arguments[] = {(char *)role, NULL}, text[MPI_MAX_ERROR_STRING];
    int codes[2] = {-1, -1}, length;
    int code = MPI_Comm_spawn(program, arguments, ranks, info, 0, WORLD, &children, ranks > 2 ? NULL : codes);
    OK(MPI_Error_string(code, text, &length));
    CHECK(class_of(code) == wanted && children == MPI_COMM_NULL && strstr(text, cause));
    if (wanted == MPI_ERR_SPAWN && ranks == 2) CHECK(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
}

int main(int argc, char **argv) {
    if (is_role(argc, argv, "quit")) return 0;
    if (is_role(argc, argv, "fail")) return 3;
    if (is_role(argc, argv, "half") && strcmp(getenv("PMI_RANK"), "1") == 0) return usleep(100000);
    start(0);
    if (is_role(argc, argv, "half")) return MPI_Barrier(WORLD);
    if (argc > 1) {
        meet(parent(), 1, 2);
        return MPI_Finalize();
    }
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    refused(MPI_ERR_SPAWN, "no such file", "./no-such-program", NULL, 2, MPI_INFO_NULL);
    refused(MPI_ERR_SPAWN, "without calling MPI_Init", argv[0], "quit", 2, MPI_INFO_NULL);
    refused(MPI_ERR_SPAWN, "status 3", argv[0], "fail", 2, MPI_INFO_NULL);
    refused(MPI_ERR_SPAWN, "rank 1", argv[0], "half", 2, MPI_INFO_NULL);
    refused(MPI_ERR_SPAWN, "working directory", argv[0], "work", 2, info_of("wdir", "/no/such/folder"));
    refused(MPI_ERR_SPAWN, "not this machine", argv[0], "work", 2, info_of("host", "elsewhere.invalid"));
    refused(MPI_ERR_SPAWN, "soft", argv[0], "work", 2, info_of("soft", "3:5"));
    refused(MPI_ERR_SPAWN, "open files", argv[0], "work", 2000000000, MPI_INFO_NULL);
    refused(MPI_ERR_INFO_VALUE, "soft", argv[0], "work", 2, info_of("soft", "some"));
    refused(MPI_ERR_ARG, "maxprocs", argv[0], "work", -1, MPI_INFO_NULL);
    refused(MPI_ERR_ARG, "command", NULL, "work", 1, MPI_INFO_NULL);
    meet(spawn(argv[0], "work", 1, SELF), 0, 2);
    return finish();
}
