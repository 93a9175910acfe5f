// A wildcard-receive race that ordinary runs hide. Find it with:
//
//     tutti sim -np 3 --explore 100 ./race
//
// Rank 1 tells rank 0 how many samples to expect, and only then asks rank 2 to send them. Rank 0 takes both messages
// from any source, and counts on that order. But MPI orders only the messages of one sender.
#include <mpi.h>
#include <stdio.h>

enum { COLLECTOR, PLANNER, WORKER, RANKS };
enum { SAMPLES = 5 };

static int collect(void) {
    int first[SAMPLES] = {0}, second[SAMPLES] = {0}, sum = 0;
    MPI_Status status;
    MPI_Recv(first, SAMPLES, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    MPI_Recv(second, SAMPLES, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < first[0] && i < SAMPLES; i++) sum += second[i];
    printf("the sum is %d, and should be 15; rank %d came first\n", sum, status.MPI_SOURCE);
    return sum != 15;
}

int main(int argc, char **argv) {
    int rank, size, count = SAMPLES, samples[SAMPLES] = {1, 2, 3, 4, 5}, is_wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != RANKS) {
        if (rank == 0) fprintf(stderr, "race needs %d ranks\n", RANKS);
        is_wrong = 1;
    } else if (rank == PLANNER) {
        MPI_Send(&count, 1, MPI_INT, COLLECTOR, 0, MPI_COMM_WORLD);
        MPI_Send(&count, 1, MPI_INT, WORKER, 0, MPI_COMM_WORLD);
    } else if (rank == WORKER) {
        MPI_Recv(&count, 1, MPI_INT, PLANNER, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(samples, count, MPI_INT, COLLECTOR, 0, MPI_COMM_WORLD);
    } else {
        is_wrong = collect();
    }
    MPI_Finalize();
    return is_wrong;
}
