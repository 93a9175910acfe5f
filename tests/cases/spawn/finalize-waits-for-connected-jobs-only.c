// Freeing a communicator leaves two jobs connected. Disconnecting it does not.
// area: spawn
// ranks: singleton 1
#include <mpi.h>
#include "family.h"

int main(int argc, char **argv) {
    start(1);
    MPI_Comm other = parent();
    int pid = getpid();
    if (is_role(argc, argv, "leaver")) {
        OK(MPI_Send(&pid, 1, MPI_INT, 0, 0, other));
        OK(MPI_Comm_disconnect(&other));
    } else if (is_role(argc, argv, "dawdler")) {
        usleep(300000);
        fclose(fopen(argv[2], "w"));
    }
    if (argc > 1) return MPI_Finalize();

    other = spawn(argv[0], "leaver", 1, SELF);
    OK(MPI_Recv(&pid, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE));
    OK(MPI_Comm_disconnect(&other));
    while (kill(pid, 0) == 0) usleep(1000);

    char mark[64], *arguments[] = {"dawdler", mark, NULL};
    sprintf(mark, "finalizing-%d", getpid());
    OK(MPI_Comm_spawn(argv[0], arguments, 1, MPI_INFO_NULL, 0, SELF, &other, MPI_ERRCODES_IGNORE));
    OK(MPI_Comm_free(&other));
    OK(MPI_Finalize());
    OK(unlink(mark));
    return passed();
}
