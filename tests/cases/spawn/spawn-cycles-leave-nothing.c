// Spawning and disconnecting costs no descriptor, mapping or thread for good, neither here nor in mpiexec.
// area: spawn
// ranks: singleton 1
#include <mpi.h>
#include "family.h"
#include "holdings.h"

static int launchers_descriptors(void) {
    char path[64];
    sprintf(path, "/proc/%d/fd", getppid());
    return getenv("PMI_RANK") ? count_entries(path) : 0;
}

// Returns once the child has ended, and this process has seen it.
static void cycle(const char *program) {
    MPI_Comm child = spawn(program, "child", 1, SELF), copy;
    int pid;
    OK(MPI_Recv(&pid, 1, MPI_INT, 0, 0, child, MPI_STATUS_IGNORE));
    OK(MPI_Comm_dup(child, &copy));
    OK(MPI_Comm_disconnect(&child));
    OK(MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN));
    CHECK(class_of(MPI_Recv(NULL, 0, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
    OK(MPI_Comm_free(&copy));
    while (kill(pid, 0) == 0) usleep(1000);
}

int main(int argc, char **argv) {
    start(1);
    if (argc > 1) {
        MPI_Comm other = parent(), copy;
        int pid = getpid();
        OK(MPI_Send(&pid, 1, MPI_INT, 0, 0, other));
        OK(MPI_Comm_dup(other, &copy));
        OK(MPI_Comm_disconnect(&other));
        return MPI_Finalize();
    }
    cycle(argv[0]);
    // The program's, the one for sockets, and a singleton's for its launcher.
    Holdings before = holdings(getenv("PMI_RANK") ? 2 : 3);
    int launchers = launchers_descriptors();
    for (int round = 0; round < 20; round++) cycle(argv[0]);
    CHECK(still_holds(before));
    while (launchers_descriptors() > launchers) usleep(1000);
    return finish();
}
