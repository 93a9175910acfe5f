// One of everything is left behind. Without mpiexec, the process's own status tells.
// area: checking
// ranks: 1 singleton
// flags: none
// env: TUTTI_MCA_check=true
// exit: 1
// stderr: 3 communicators from MPI_Comm_dup at main \(leaked-handles-and-messages.c:31\)
// stderr: 1 group from MPI_Comm_group
// stderr: 1 datatype from MPI_Type_contiguous
// stderr: 1 reduction operation from MPI_Op_create
// stderr: 1 window from MPI_Win_create_dynamic
// stderr: 1 request from MPI_Irecv at main \(leaked-handles-and-messages.c:36\)
// stderr: 1 message from MPI_Mprobe
// stderr: never received\n  MPI_Bsend.* 1 x MPI_INT to rank 0 with tag 7
// stderr: never received\n  MPI_Isend.* tag 8
#include <mpi.h>
#include "check.h"

static void keep(void *in, void *inout, int *count, MPI_Datatype *datatype) {}

int main(void) {
    int value = 0, room;
    MPI_Comm comm;
    MPI_Group group;
    MPI_Datatype datatype;
    MPI_Op op;
    MPI_Win window;
    MPI_Request request;
    MPI_Message message;
    start(1);
    for (int i = 0; i < 3; i++) OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Comm_group(WORLD, &group));
    OK(MPI_Type_contiguous(2, MPI_INT, &datatype));
    OK(MPI_Op_create(keep, 1, &op));
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window));
    OK(MPI_Irecv(&room, 1, MPI_INT, 0, 5, WORLD, &request));
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Bsend(&value, 1, MPI_INT, 0, 6, WORLD));
    OK(MPI_Mprobe(0, 6, WORLD, &message, MPI_STATUS_IGNORE));
    OK(MPI_Bsend(&value, 1, MPI_INT, 0, 7, WORLD));
    OK(MPI_Isend(&value, 1, MPI_INT, 0, 8, WORLD, &request));
    OK(MPI_Request_free(&request));
    return finish();
}
