/* Built with another MPI's header and library, as a program or a plug-in. It spawns its argument, if it has one. */
#include <mpi.h>
#include <stdio.h>

int run(const char *child) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, size, length, sum, left, count;
    MPI_Status status;
    MPI_Comm parent, children;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(version, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 7, &left, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    int is_right = sum == size * (size - 1) / 2 && left == (rank + size - 1) % size && status.MPI_SOURCE == left &&
                   status.MPI_TAG == 7 && count == 1;
    if (child) {
        MPI_Comm_spawn(child, MPI_ARGV_NULL, 3, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
        MPI_Barrier(children);
        MPI_Comm_disconnect(&children);
    }
    if (rank == 0) printf("%.5s on %d ranks\n", version, size);
    fflush(stdout);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Barrier(parent);
        MPI_Comm_disconnect(&parent);
    }
    MPI_Finalize();
    return !is_right;
}

int main(int argc, char **argv) { return run(argc > 1 ? argv[1] : NULL); }
