// Writes and reads a 3-D array of doubles, of which each rank holds a box, and checks every value.
//     io FILE [HINT=VALUE ...]
// Prints each row's name and its best time in microseconds. Nothing is synced, so this times the library, not the disk.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REPEATS = 3 };

// The ranks divide one dimension. Dividing the last gives the shortest runs in the file.
static const struct shape {
    const char *name;
    int sizes[3], divided;
} shapes[] = {{"planes", {128, 256, 256}, 1}, {"rows", {128, 256, 256}, 2}, {"short-rows", {512, 512, 32}, 2}};

static int rank, size;

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "rank %d: %s\n", rank, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

// Fills or checks a box. Each value is its index in the whole array, plus `salt`.
static void visit(double *data, const int *sizes, const int *box, const int *starts, double salt, int checks) {
    for (long z = starts[0]; z < starts[0] + box[0]; z++)
        for (long y = starts[1]; y < starts[1] + box[1]; y++)
            for (long x = starts[2]; x < starts[2] + box[2]; x++, data++) {
                double value = (z * sizes[1] + y) * sizes[2] + x + salt;
                if (checks) require(*data == value, "a value is wrong");
                else *data = value;
            }
}

// Without MPI, so that a write and a read cannot be wrong in the same way.
static void check_file(const char *path, long count, double salt) {
    static double piece[1 << 13];
    FILE *file = fopen(path, "rb");
    long index = 0;
    require(file != NULL, "the file is missing");
    for (size_t read; (read = fread(piece, sizeof *piece, sizeof piece / sizeof *piece, file));)
        for (size_t i = 0; i < read; i++) require(piece[i] == index++ + salt, "the file holds a wrong value");
    require(index == count, "the file has the wrong size");
    fclose(file);
}

static double timed(const char *path, MPI_Info hints, MPI_Datatype view, double *data, int count, int writes, int together) {
    MPI_File file;
    MPI_Barrier(MPI_COMM_WORLD);
    double time = -MPI_Wtime();
    MPI_File_open(MPI_COMM_WORLD, path, writes ? MPI_MODE_CREATE | MPI_MODE_RDWR : MPI_MODE_RDONLY, hints, &file);
    MPI_File_set_view(file, 0, MPI_DOUBLE, view, "native", MPI_INFO_NULL);
    if (writes) (together ? MPI_File_write_all : MPI_File_write)(file, data, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    else (together ? MPI_File_read_all : MPI_File_read)(file, data, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    time += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return time;
}

static void measure(const char *path, MPI_Info hints, struct shape shape, int together) {
    int box[3], starts[3] = {0}, whole = shape.sizes[shape.divided];
    memcpy(box, shape.sizes, sizeof box);
    starts[shape.divided] = whole * rank / size;
    box[shape.divided] = whole * (rank + 1) / size - starts[shape.divided];
    int count = box[0] * box[1] * box[2];
    double *data = malloc(count * sizeof *data), best[2] = {1e9, 1e9};
    MPI_Datatype view;
    MPI_Type_create_subarray(3, shape.sizes, box, starts, MPI_ORDER_C, MPI_DOUBLE, &view);
    MPI_Type_commit(&view);
    for (int salt = 1; salt <= REPEATS; salt++) {
        visit(data, shape.sizes, box, starts, salt, 0);
        for (int writes = 1; writes >= 0; writes--) {
            double time = timed(path, hints, view, data, count, writes, together);
            if (time < best[writes]) best[writes] = time;
            if (writes) memset(data, 0, count * sizeof *data);
        }
        visit(data, shape.sizes, box, starts, salt, 1);
        if (rank == 0) check_file(path, (long)shape.sizes[0] * shape.sizes[1] * shape.sizes[2], salt);
        if (rank == 0) MPI_File_delete(path, MPI_INFO_NULL);
    }
    for (int writes = 1; writes >= 0 && rank == 0; writes--)
        printf("io/%s%s-%s\t%.1f\n", writes ? "write" : "read", together ? "_all" : "", shape.name, best[writes] * 1e6);
    MPI_Type_free(&view);
    free(data);
}

int main(int argc, char **argv) {
    MPI_Info hints;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    require(argc > 1 && size <= 32, "usage, on at most 32 ranks: io FILE [HINT=VALUE ...]");
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Info_create(&hints);
    for (int i = 2; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        require(equals != NULL, "a hint is written KEY=VALUE");
        *equals = 0;
        MPI_Info_set(hints, argv[i], equals + 1);
    }
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for (int together = 1; together >= 0; together--) measure(argv[1], hints, shapes[i], together);
    MPI_Info_free(&hints);
    MPI_Finalize();
    return 0;
}
