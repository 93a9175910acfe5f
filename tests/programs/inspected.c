// Each rank stays in another state until the file "go" exists. Then the job ends well.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int may_go(void) {
    return access("go", F_OK) == 0;
}

int main(void) {
    int rank, value = 0, is_done = 0;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%d\n", getpid());
    if (rank == 0) {
        while (!may_go()) continue;
        MPI_Send(&value, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
        MPI_Send(&value, 1, MPI_INT, 2, 8, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        MPI_Irecv(&value, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, &request);
        while (!is_done && usleep(1000) == 0) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    } else if (rank == 3) {
        // A signal would cut a sleep short.
        while (!may_go())
            if (usleep(200000) != 0) return 1;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
