// Each mismatch is told once, the data still arrives, and the job goes on to its end.
// area: checking
// ranks: 2
// flags: --check
// exit: 1
// stderr: \A.*do not match\n  Rank 0 sent 4 x MPI_INT with tag 0 on MPI_COMM_WORLD.\n  MPI_Recv at main .*:33\) takes it as 8 x MPI_FLOAT.\n.*\n.*\n.* tag 1 
// stderr: 2 x \{MPI_INT, MPI_DOUBLE\}.*\n  MPI_Irecv.* 2 x \{MPI_DOUBLE, MPI_INT\}
// stderr: MPI_Mrecv.*\n  MPI_BYTE matches only MPI_BYTE
// stderr: MPI_Recv_init.* 1 x MPI_DOUBLE
// stderr: the job ran to its end
#include <mpi.h>
#include "check.h"

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
    MPI_Datatype pair;
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second}, &pair));
    OK(MPI_Type_commit(&pair));
    return pair;
}

int main(void) {
    int sent[8] = {7}, got[8];
    MPI_Request request;
    MPI_Message message;
    start(2);
    MPI_Datatype pair = rank == 0 ? pair_of(MPI_INT, MPI_DOUBLE) : pair_of(MPI_DOUBLE, MPI_INT);
    if (rank == 0) {
        for (int i = 0; i < 100; i++) OK(MPI_Send(sent, 4, MPI_INT, 1, 0, WORLD));
        OK(MPI_Send(sent, 2, pair, 1, 1, WORLD));
        OK(MPI_Ssend(sent, 1, MPI_INT, 1, 2, WORLD));
        OK(MPI_Send(sent, 1, MPI_INT, 1, 3, WORLD));
    } else {
        for (int i = 0; i < 100; i++) OK(MPI_Recv(got, 8, MPI_FLOAT, 0, 0, WORLD, MPI_STATUS_IGNORE));
        CHECK(got[0] == 7);
        OK(MPI_Irecv(got, 2, pair, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        OK(MPI_Mprobe(0, 2, WORLD, &message, MPI_STATUS_IGNORE));
        OK(MPI_Mrecv(got, 4, MPI_BYTE, &message, MPI_STATUS_IGNORE));
        OK(MPI_Recv_init(got, 1, MPI_DOUBLE, 0, 3, WORLD, &request));
        OK(MPI_Start(&request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        OK(MPI_Request_free(&request));
    }
    OK(MPI_Type_free(&pair));
    OK(MPI_Finalize());
    _exit(passed());
}
