// Each generation says where it runs, and spawns the next onto other hosts. With "stay", nobody spawns.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int spawn(char *program, char *role, const char *hosts, int ranks, MPI_Comm *children) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", hosts);
    char *arguments[] = {role, NULL};
    int error = MPI_Comm_spawn(program, arguments, ranks, info, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return error;
}

static void part(MPI_Comm other) {
    if (other == MPI_COMM_NULL) return;
    if (MPI_Barrier(other) || MPI_Comm_disconnect(&other)) MPI_Abort(MPI_COMM_WORLD, 3);
}

int main(int argc, char **argv) {
    const char *role = argc > 1 ? argv[1] : "parent", *host = getenv("HOSTNAME");
    MPI_Comm parent, children = MPI_COMM_NULL;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%s %d on %s\n", role, rank, host ? host : "this host");
    if (strcmp(role, "child") == 0) spawn(argv[0], "grandchild", "a", 1, &children);
    if (strcmp(role, "parent") == 0) {
        // A host that cannot be reached fails only that spawn, also the second time.
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        for (int attempt = 0; attempt < 2; attempt++)
            if (spawn(argv[0], "nobody", "b,down", 2, &children) == MPI_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 4);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        spawn(argv[0], "child", "b,c", 2, &children);
    }
    part(children);
    part(parent);
    return MPI_Finalize();
}
