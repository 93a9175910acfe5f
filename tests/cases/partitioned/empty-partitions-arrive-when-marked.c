// A partition without data is a signal, so it must not arrive early.
// area: partitioned
// ranks: 1
// flags: none
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include "check.h"

int main(void) {
    MPI_Request requests[2];
    int has_arrived;
    start(1);
    OK(MPI_Psend_init(NULL, 2, 0, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &requests[0]));
    OK(MPI_Precv_init(NULL, 2, 0, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &requests[1]));
    OK(MPI_Startall(2, requests));
    for (int partition = 0; partition < 2; partition++) {
        OK(MPI_Parrived(requests[1], partition, &has_arrived));
        CHECK(!has_arrived);
        OK(MPI_Pready(partition, requests[0]));
        while (!has_arrived) OK(MPI_Parrived(requests[1], partition, &has_arrived));
    }
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < 2; i++) OK(MPI_Request_free(&requests[i]));
    return finish();
}
