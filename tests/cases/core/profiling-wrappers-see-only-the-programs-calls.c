// A program's own MPI_ functions replace the library's and reach it through PMPI_. The library never calls them.
// area: core
// ranks: 2
#include <mpi.h>
#include "check.h"

static int sends, barriers;

int MPI_Send(const void *buffer, int count, MPI_Datatype datatype, int destination, int tag, MPI_Comm comm) {
    sends++;
    return PMPI_Send(buffer, count, datatype, destination, tag, comm);
}

int MPI_Barrier(MPI_Comm comm) {
    barriers++;
    return PMPI_Barrier(comm);
}

int main(void) {
    start(2);
    OK(MPI_Pcontrol(2, "any", 1.5));
    OK(MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    OK(MPI_Send_c(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    exercise(WORLD);
    OK(MPI_Finalize());
    CHECK(sends == 1 && barriers == 1);
    return passed();
}
