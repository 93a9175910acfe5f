/* Makes calls that tuning rules govern among others that they do not, and prints the eager limit in force. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

static unsigned long long eager_limit(void) {
    int provided, index, count;
    unsigned long long limit = 0;
    MPI_T_cvar_handle handle;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_cvar_get_index("shm_eager_limit", &index);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    MPI_T_cvar_read(handle, &limit);
    MPI_T_cvar_handle_free(&handle);
    MPI_T_finalize();
    return limit;
}

int main(void) {
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    assert(size <= 4);
    for (long round = 0; round < 200; round++) {
        long own[4] = {round, rank, round, rank}, sums[4], all[4] = {0, 1, 2, 3}, dealt = -1;
        for (int count = 1; count <= 4; count++) {
            MPI_Allreduce(own, sums, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
            assert(sums[count - 1] == (count % 2 ? round * size : size * (size - 1) / 2));
        }
        MPI_Scatter(all, 1, MPI_LONG, &dealt, 1, MPI_LONG, 0, MPI_COMM_WORLD);
        assert(dealt == rank);
        MPI_Bcast(&dealt, 1, MPI_LONG, 1, MPI_COMM_WORLD);
        assert(dealt == 1);
    }
    /* On the same stream as the reports of coll_base_verbose, and so in order with them. */
    if (rank == 0) fprintf(stderr, "eager %llu\n", eager_limit());
    return MPI_Finalize();
}
