// Built with smpicc. The first argument says what it does.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;

// Rank 0 prints each rank's host, and the size of its node.
static void hosts(void) {
    char own[64] = "", name[MPI_MAX_PROCESSOR_NAME], *all = malloc(size * sizeof own);
    int length, neighbours;
    MPI_Comm node;
    MPI_Get_processor_name(name, &length);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    snprintf(own, sizeof own, "%.40s/%d", name, neighbours);
    MPI_Gather(own, sizeof own, MPI_CHAR, all, sizeof own, MPI_CHAR, 0, WORLD);
    for (int i = 0; rank == 0 && i < size; i++) printf("%s%c", all + i * sizeof own, i + 1 < size ? ' ' : '\n');
    MPI_Comm_free(&node);
}

// Everybody sends 100 kB to rank 0, which prints who came when.
static void incast(void) {
    static char data[100000];
    MPI_Status status;
    MPI_Barrier(WORLD);
    printf("rank %d starts\n", rank);
    if (rank > 0) MPI_Send(data, sizeof data, MPI_CHAR, 0, 0, WORLD);
    for (int i = 1; rank == 0 && i < size; i++) {
        MPI_Recv(data, sizeof data, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, &status);
        printf("%d %.17g\n", status.MPI_SOURCE, MPI_Wtime());
    }
}

static void work(void) {
    int ran = 0;
    double start = MPI_Wtime();
    smpi_execute_flops(2e9);
    double middle = MPI_Wtime();
    SMPI_SAMPLE_DELAY(3) ran = 1;
    printf("%.1f %.1f %d\n", middle - start, MPI_Wtime() - middle, ran);
}

// Each rank has a second's work more than the one before.
static void share(void) {
    smpi_execute_flops(1e9 * (rank + 1));
    printf("%.2f\n", MPI_Wtime());
}

// Rank 1 prints whether it sees its own other writes, and those of rank 0, where they were not made.
static void fold(void) {
    size_t far = (size_t)1 << (tutti_is_simulated() ? 38 : 24), ranges[] = {1 << 20, 3 << 20};
    volatile char *huge = SMPI_SHARED_MALLOC(far + 100), *part = SMPI_PARTIAL_SHARED_MALLOC(3 << 20, ranges, 1);
    huge[0] = huge[1] = part[0] = 0;
    MPI_Barrier(WORLD);
    huge[far + rank] = 1;
    MPI_Barrier(WORLD);
    if (rank == 1) printf("%d %d %d\n", huge[1], huge[0], part[0]);
    SMPI_SHARED_FREE((void *)huge);
    SMPI_SHARED_FREE((void *)part);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (!strcmp(argv[1], "hosts")) hosts();
    if (!strcmp(argv[1], "incast")) incast();
    if (!strcmp(argv[1], "work")) work();
    if (!strcmp(argv[1], "share")) share();
    if (!strcmp(argv[1], "fold")) fold();
    if (!strcmp(argv[1], "spawn")) {
        MPI_Comm children;
        MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
