// one_message SEND BYTES RECEIVE DELAY_US: rank 0 sends one message, which rank 1 receives after a sleep.
// Rank 0 prints how long each of the two took.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static void send_by(const char *call, char *data, int bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (!strcmp(call, "send")) MPI_Send(data, bytes, MPI_BYTE, 1, 0, WORLD);
    if (!strcmp(call, "ssend")) MPI_Ssend(data, bytes, MPI_BYTE, 1, 0, WORLD);
    if (!strcmp(call, "bsend")) MPI_Bsend(data, bytes, MPI_BYTE, 1, 0, WORLD);
    if (!strcmp(call, "isend")) MPI_Isend(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    if (!strcmp(call, "issend")) MPI_Issend(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_by(const char *call, char *data, int bytes) {
    MPI_Request request;
    if (!strcmp(call, "probe")) MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
    for (int found = strcmp(call, "iprobe"); !found;) MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, WORLD, &request);
    for (int done = strcmp(call, "test"); !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, bytes = atoi(argv[2]), delay = atoi(argv[4]), room = bytes + MPI_BSEND_OVERHEAD;
    char *data = calloc(bytes + 1, 1), *buffer = malloc(room);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Buffer_attach(buffer, room);

    double start = MPI_Wtime();
    if (rank == 1 && delay > 0) usleep(delay);
    if (rank == 0) send_by(argv[1], data, bytes);
    if (rank == 1) receive_by(argv[3], data, bytes);
    double own = MPI_Wtime() - start, other;

    if (rank == 1) MPI_Send(&own, 1, MPI_DOUBLE, 0, 1, WORLD);
    if (rank == 0) MPI_Recv(&other, 1, MPI_DOUBLE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) printf("sent=%.17g received=%.17g\n", own, other);
    MPI_Buffer_detach(&buffer, &room);
    free(data), free(buffer);
    return MPI_Finalize();
}
