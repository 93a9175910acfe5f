// Threads mark partitions in a scattered order while another waits. The receiver's elements are strided, and the
// sender's partitions end inside them or not, below and above the eager limit.
// area: partitioned
// ranks: 2
// simulated: 2
// flags: none
// flags: --check
// flags: --mca pretend_nodes 2
// compile: -pthread
#include <mpi.h>
#include <pthread.h>
#include "check.h"

enum { THREADS = 4, PARTS = 60, RECEIVED_PARTS = 5 };
static MPI_Request request, ready_request;
static int *data, each, round_number;

static void *fill(void *first) {
    for (int k = (int)(long)first; k < PARTS; k += THREADS) {
        int part = k * 37 % PARTS;
        for (int i = part * each; i < (part + 1) * each; i++) data[i] = i + round_number;
        OK(MPI_Pready(part, ready_request));
    }
    return NULL;
}

static void send_round(void) {
    pthread_t threads[THREADS];
    for (long t = 0; t < THREADS; t++) OK(pthread_create(&threads[t], NULL, fill, (void *)t));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int t = 0; t < THREADS; t++) OK(pthread_join(threads[t], NULL));
}

static void receive_round(void) {
    int share = PARTS * each / RECEIVED_PARTS, count;
    for (int part = RECEIVED_PARTS - 1; part >= 0; part--) {
        for (int arrived = 0; !arrived;) OK(MPI_Parrived(request, part, &arrived));
        for (int i = part * share; i < (part + 1) * share; i++)
            CHECK(data[2 * i] == i + round_number && data[2 * i + 1] == 0);
    }
    MPI_Status status;
    OK(MPI_Wait(&request, &status));
    OK(MPI_Get_count(&status, MPI_INT, &count));
    CHECK(count == PARTS * each && status.MPI_SOURCE == 0 && status.MPI_TAG == 7);
}

int main(void) {
    start_threaded(2);
    MPI_Datatype spaced, triple;
    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
    OK(MPI_Type_contiguous(3, spaced, &triple));
    OK(MPI_Type_commit(&triple));
    const int sizes[] = {1, 6, 10000, 12000};
    for (int k = 0; k < 4; k++) {
        each = sizes[k];
        data = calloc(2 * PARTS * each, sizeof *data);
        int triples = PARTS * each / RECEIVED_PARTS / 3;
        if (rank == 0) OK(MPI_Psend_init(data, PARTS, each, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &request));
        else OK(MPI_Precv_init(data, RECEIVED_PARTS, triples, triple, 0, 7, WORLD, MPI_INFO_NULL, &request));
        ready_request = request;
        for (round_number = 1; round_number <= 3; round_number++) {
            OK(MPI_Start(&request));
            if (rank == 0) send_round();
            else receive_round();
        }
        OK(MPI_Request_free(&request));
        free(data);
    }
    OK(MPI_Type_free(&triple));
    OK(MPI_Type_free(&spaced));
    return finish();
}
