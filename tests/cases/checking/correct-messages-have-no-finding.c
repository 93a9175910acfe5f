// Near misses that the standard allows. Counts and errors are those of an unchecked run.
// area: checking
// ranks: 2
// simulated: 2
// flags: --check
// flags: none
// stderr: \A\z
#include <mpi.h>
#include "check.h"

static int other;

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
    MPI_Datatype pair;
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second}, &pair));
    OK(MPI_Type_commit(&pair));
    return pair;
}

// Gives the count that arrives.
static int swap(int count, MPI_Datatype sent, int capacity, MPI_Datatype taken) {
    double from[16] = {0}, to[16];
    MPI_Status status;
    OK(MPI_Sendrecv(from, count, sent, other, 0, to, capacity, taken, other, 0, WORLD, &status));
    OK(MPI_Get_elements(&status, taken, &count));
    return count;
}

static void signatures_match(void) {
    MPI_Datatype pair = pair_of(MPI_DOUBLE, MPI_INT);
    CHECK(swap(2, MPI_INT, 5, MPI_INT) == 2);
    CHECK(swap(0, MPI_FLOAT, 5, MPI_INT) == 0);
    CHECK(swap(2, MPI_2INT, 4, MPI_INT) == 4);
    CHECK(swap(2, MPI_DOUBLE_INT, 3, pair) == 4);
    CHECK(swap(1, MPI_DOUBLE, 1, pair) == 1);
    CHECK(swap(2, pair, 100, MPI_PACKED) == 24);
    CHECK(swap(24, MPI_PACKED, 2, pair) == 4);
    CHECK(swap(3, MPI_BYTE, 4, MPI_BYTE) == 3);
    OK(MPI_Type_free(&pair));
}

static void cancelled_and_truncated_messages(void) {
    int data[2] = {rank, rank}, got[2], count, is_cancelled;
    float never = 0;
    MPI_Request request;
    MPI_Status status;
    OK(MPI_Issend(&never, 1, MPI_FLOAT, other, 1, WORLD, &request));
    OK(MPI_Cancel(&request));
    OK(MPI_Wait(&request, &status));
    OK(MPI_Test_cancelled(&status, &is_cancelled));
    CHECK(is_cancelled);
    OK(MPI_Barrier(WORLD));
    OK(MPI_Isend(data, 2, MPI_INT, other, 1, WORLD, &request));
    OK(MPI_Probe(other, 1, WORLD, &status));
    OK(MPI_Get_count(&status, MPI_INT, &count));
    CHECK(count == 2);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    CHECK(class_of(MPI_Recv(got, 1, MPI_INT, other, 1, WORLD, &status)) == MPI_ERR_TRUNCATE && got[0] == other);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Sendrecv_replace(data, 2, MPI_INT, other, 2, other, 2, WORLD, &status));
    CHECK(data[1] == other);
}

static void buffers_touch_without_overlapping(void) {
    int data[8] = {0}, room[8], is_done = 0;
    MPI_Datatype column;
    MPI_Request requests[5];
    OK(MPI_Type_vector(4, 1, 2, MPI_INT, &column));
    OK(MPI_Type_commit(&column));
    for (int i = 0; i < 2; i++) OK(MPI_Irecv(room + i, 1, column, other, 3, WORLD, &requests[i]));
    for (int i = 2; i < 4; i++) OK(MPI_Isend(data, 1, column, other, 3, WORLD, &requests[i]));
    OK(MPI_Irecv(room, 8, MPI_INT, MPI_PROC_NULL, 3, WORLD, &requests[4]));
    data[1] = 1;
    OK(MPI_Waitall(5, requests, MPI_STATUSES_IGNORE));
    OK(MPI_Type_free(&column));

    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Bsend_init(data, 1, MPI_INT, other, 4, WORLD, &requests[0]));
    for (data[0] = 0; data[0] < 2; data[0]++) {
        OK(MPI_Start(&requests[0]));
        OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    }
    OK(MPI_Request_free(&requests[0]));
    OK(MPI_Recv(data, 1, MPI_INT, other, 4, WORLD, MPI_STATUS_IGNORE));
    CHECK(data[0] == 0);
    OK(MPI_Irecv(data, 1, MPI_INT, other, 4, WORLD, &requests[0]));
    while (!is_done) OK(MPI_Request_get_status(requests[0], &is_done, MPI_STATUS_IGNORE));
    CHECK(data[0] == 1);
    OK(MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD));
    OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
}

int main(void) {
    start(2);
    other = 1 - rank;
    signatures_match();
    cancelled_and_truncated_messages();
    buffers_touch_without_overlapping();
    MPI_Info info;
    MPI_Datatype permanent;
    OK(MPI_Info_create(&info));
    OK(MPI_Type_create_f90_integer(4, &permanent));
    // Both requests are freed while in flight, and the message is matched only in MPI_Finalize.
    static int last;
    MPI_Request request;
    OK(rank ? MPI_Irecv(&last, 1, MPI_INT, 0, 0, WORLD, &request) : MPI_Isend(&size, 1, MPI_INT, 1, 0, WORLD, &request));
    OK(MPI_Request_free(&request));
    OK(MPI_Finalize());
    OK(MPI_Info_free(&info));
    return passed();
}
