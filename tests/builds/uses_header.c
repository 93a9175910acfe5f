/* Valid, without warnings, in every dialect of C and C++. */
#include <mpi.h>
#include <mpi.h>

#if MPI_VERSION != 5 || MPI_ABI_VERSION != 1
#error "the versions must be visible to the preprocessor"
#endif

static MPI_Datatype usable_as_initializer = MPI_INT;

int main(int argc, char **argv) {
    char name[MPI_MAX_PROCESSOR_NAME];
    int length, keyval;
    MPI_Comm graph;
    MPI_Fint world;
    MPI_Request request = MPI_REQUEST_NULL;

    MPI_Init(&argc, &argv);
    world = MPI_Comm_c2f(MPI_COMM_WORLD);
    MPI_Get_processor_name(name, &length);
    MPI_Allreduce(MPI_IN_PLACE, &length, 1, usable_as_initializer, MPI_MAX, MPI_Comm_f2c(world));
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, 0);
    MPI_Dist_graph_create(MPI_COMM_WORLD, 0, &length, &length, &length, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    MPI_Pcontrol(1, "more");
    return MPI_Finalize();
}
