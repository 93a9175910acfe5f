// Children get their arguments, directory, variables and application number, and may spawn in turn.
// area: spawn
// ranks: singleton 2
// env: TUTTI_UNIVERSE_SIZE=9
// stdout: (?m)^a grandchild speaks$
#include <libgen.h>
#include <mpi.h>
#include "family.h"

static int child(int argc, char **argv) {
    char name[MPI_MAX_OBJECT_NAME], directory[4096];
    int length, parents;
    start(3);
    OK(MPI_Comm_get_name(parent(), name, &length));
    OK(MPI_Comm_remote_size(parent(), &parents));
    CHECK(strcmp(name, "MPI_COMM_PARENT") == 0 && getcwd(directory, sizeof directory));
    CHECK(attribute(MPI_APPNUM) == (rank < 2 ? 0 : 7) && attribute(MPI_UNIVERSE_SIZE) == 9);
    CHECK(strcmp(getenv("INHERITED"), "yes") == 0);
    if (rank < 2) {
        CHECK(argc == 4 && strcmp(argv[2], "") == 0 && strcmp(argv[3], "a \xff $b") == 0);
        CHECK(strcmp(directory, "/") == 0 && strcmp(getenv("A"), "1") == 0 && strcmp(getenv("B"), "x=y") == 0);
    } else {
        CHECK(argc == 2 && strcmp(directory, "/") != 0 && !getenv("A"));
    }
    meet(spawn(argv[0], "grandchild", 1, WORLD), 0, 4);
    meet(parent(), 1, parents + 3);
    CHECK(parent() == MPI_COMM_NULL);
    return MPI_Finalize();
}

int main(int argc, char **argv) {
    if (is_role(argc, argv, "child")) return child(argc, argv);
    start(0);
    if (is_role(argc, argv, "grandchild")) {
        meet(parent(), 1, 4);
        OK(MPI_Finalize());
        // Its ancestors have nothing left to do, and the job still waits.
        usleep(200000);
        return puts("a grandchild speaks") < 0;
    }
    CHECK(parent() == MPI_COMM_NULL && attribute(MPI_UNIVERSE_SIZE) == 9);
    setenv("INHERITED", "yes", 1);
    char *path = realpath(argv[0], NULL), *commands[] = {strrchr(path, '/') + 1, argv[0]};
    char *first[] = {"child", "", "a \xff $b", NULL}, *second[] = {"child", NULL}, **arguments[] = {first, second};
    MPI_Info infos[] = {info_of("path", dirname(strdup(path))), info_of("appnum", "7")};
    OK(MPI_Info_set(infos[0], "wdir", "/"));
    OK(MPI_Info_set(infos[0], "env", "A=1\r\nB=x=y\n"));
    OK(MPI_Info_set(infos[0], "soft", "0:2:2,9"));
    OK(MPI_Info_set(infos[1], "host", "localhost:4"));
    int counts[] = {3, 1}, codes[] = {-1, -1, -1, -1, -1}, root = size - 1;
    MPI_Comm children;
    if (rank == root) OK(MPI_Comm_spawn_multiple(2, commands, arguments, counts, infos, root, WORLD, &children, codes));
    if (rank != root) OK(MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, root, WORLD, &children, codes));
    CHECK(!codes[0] && !codes[1] && class_of(codes[2]) == MPI_ERR_SPAWN && !codes[3] && codes[4] == -1);
    meet(children, 0, size + 3);
    return finish();
}
