// Rank 1 waits on a pipe for what rank 0 does only after time has passed, which a simulation must allow.
// area: p2p
// ranks: 3
// simulated: 3
#include <mpi.h>
#include <fcntl.h>
#include <sys/stat.h>
#include "check.h"

int main(void) {
    start(3);
    char name[32], letter = 0;
    snprintf(name, sizeof name, "pipe-%d", getpid());
    if (rank == 0) OK(mkfifo(name, 0600));
    OK(MPI_Bcast(name, sizeof name, MPI_CHAR, 0, WORLD));
    if (rank == 1) {
        OK(MPI_Send("x", 1, MPI_CHAR, 2, 0, WORLD));
        CHECK(read(open(name, O_RDONLY), &letter, 1) == 1 && letter == 'x');
    } else {
        OK(MPI_Recv(&letter, 1, MPI_CHAR, rank == 2 ? 1 : 2, 0, WORLD, MPI_STATUS_IGNORE));
        if (rank == 2) OK(MPI_Ssend(&letter, 1, MPI_CHAR, 0, 0, WORLD));
        else CHECK(write(open(name, O_WRONLY), &letter, 1) == 1);
    }
    exercise(WORLD);
    if (rank == 0) OK(unlink(name));
    return finish();
}
