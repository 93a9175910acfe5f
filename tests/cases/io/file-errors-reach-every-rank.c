// What fails on one rank of a collective call fails on all, with its class, and goes to the right handler.
// area: io
// ranks: 3
// flags: none
// flags: --mca pretend_nodes 2
#include "files.h"
#include <sys/resource.h>

static MPI_File last_file;
static int calls;

static void note(MPI_File *file, int *code, ...) {
    last_file = *file, calls++;
    if (class_of(*code) == MPI_ERR_NO_SUCH_FILE) *code = MPI_SUCCESS;
}

static void opening(void) {
    MPI_File file;
    MPI_Info none = MPI_INFO_NULL;
    FAILS(MPI_File_open(WORLD, rank == 2 ? "missing" : "kept", MPI_MODE_RDWR, none, &file), MPI_ERR_NO_SUCH_FILE);
    CHECK(file == MPI_FILE_NULL);
    FAILS(MPI_File_open(WORLD, "kept", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR, none, &file), MPI_ERR_FILE_EXISTS);
    FAILS(MPI_File_open(WORLD, "new", rank ? SCRATCH : MPI_MODE_CREATE, none, &file), MPI_ERR_AMODE);
    FAILS(MPI_File_open(WORLD, "new", rank ? MPI_MODE_RDWR : SCRATCH, none, &file), MPI_ERR_NOT_SAME);
    FAILS(MPI_File_open(WORLD, ".", MPI_MODE_RDONLY, none, &file), MPI_ERR_BAD_FILE);
    FAILS(MPI_File_delete("new", none), MPI_ERR_NO_SUCH_FILE);
}

// Only one rank's files are limited. Whether it writes its own bytes or aggregates, it meets the limit.
static void running_out_of_space(MPI_File file) {
    static int data[1 << 15];
    struct rlimit original;
    MPI_Request request;
    signal(SIGXFSZ, SIG_IGN);
    OK(getrlimit(RLIMIT_FSIZE, &original));
    if (rank == 1) OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){150001, original.rlim_max}));
    hint(file, "cb_nodes", "3");
    for (int is_direct = 0; is_direct < 2; is_direct++) {
        hint(file, "romio_cb_write", is_direct ? "disable" : "enable");
        FAILS(MPI_File_write_at_all(file, 0, data, 1 << 15, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
        OK(MPI_File_iwrite_at_all(file, 0, data, 1 << 15, MPI_INT, &request));
        FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    }
    OK(setrlimit(RLIMIT_FSIZE, &original));
}

int main(void) {
    MPI_Errhandler handler;
    MPI_Request request;
    int value = 0;
    start(3);
    MPI_File file = open_file("kept", SCRATCH);
    opening();
    set_view(file, 4 * rank, MPI_INT, spaced(MPI_INT, 12), "native");
    FAILS(MPI_File_write_all(file, &value, rank == 1 ? -1 : 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_COUNT);
    FAILS(MPI_File_write_ordered(file, &value, 1, rank ? MPI_INT : MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_TYPE);
    int code = MPI_File_iwrite_at_all(file, rank - 1, &value, 1, MPI_INT, &request);
    FAILS(rank ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code, MPI_ERR_ARG);
    FAILS(MPI_File_write_at(file, 1LL << 61, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    FAILS(MPI_File_set_view(file, rank - 2, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    FAILS(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
    FAILS(MPI_File_seek_shared(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    FAILS(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK(size_of(file) == 0);
    running_out_of_space(file);

    OK(MPI_File_create_errhandler(note, &handler));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    OK(MPI_Errhandler_free(&handler));
    FAILS(MPI_File_seek(file, 0, 0), MPI_ERR_ARG);
    CHECK(calls == 0);
    FAILS(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE);
    CHECK(calls == 1 && last_file == MPI_FILE_NULL);
    MPI_File heir = open_file("kept", MPI_MODE_RDONLY);
    FAILS(MPI_File_write(heir, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    CHECK(calls == 2 && last_file == heir);
    OK(MPI_File_delete("missing", MPI_INFO_NULL));
    CHECK(calls == 3 && last_file == MPI_FILE_NULL);
    OK(MPI_File_close(&heir));
    OK(MPI_File_close(&file));
    return finish();
}
