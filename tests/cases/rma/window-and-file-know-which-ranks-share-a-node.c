// Across nodes, memory cannot be shared, each node aggregates for a file, and a file that each node caches by itself
// stays consistent.
// area: rma
// ranks: 4
// flags: --mca pretend_nodes 2
#include "files.h"

static void windows(void) {
    MPI_Win win;
    int *base, *theirs, unit;
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    FAILS(MPI_Win_allocate_shared(4, 4, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_RMA_SHARED);
    OK(MPI_Win_allocate(4, 4, MPI_INFO_NULL, WORLD, &base, &win));
    *base = rank;
    OK(MPI_Win_fence(0, win));
    for (int other = 0; other < size; other++) {
        MPI_Aint bytes;
        OK(MPI_Win_shared_query(win, other, &bytes, &unit, &theirs));
        CHECK(other / 2 == rank / 2 ? bytes == 4 && *theirs == other : bytes == 0);
    }
    OK(MPI_Win_free(&win));
}

static void file_on_nfs(void) {
    enum { COUNT = 300 };
    int mine[COUNT], all[4 * COUNT], is_set;
    char aggregators[16];
    MPI_Info info;
    MPI_File file = open_file("nfs:data", SCRATCH);
    OK(MPI_File_get_info(file, &info));
    OK(MPI_Info_get_string(info, "cb_nodes", &(int){sizeof aggregators}, aggregators, &is_set));
    OK(MPI_Info_free(&info));
    CHECK(is_set && strcmp(aggregators, "2") == 0);
    for (int form = 0; form < 3; form++) {
        for (int i = 0; i < COUNT; i++) mine[i] = form + 4 * i + rank;
        OK(MPI_File_set_atomicity(file, form == 2));
        set_view(file, rank * sizeof(int), MPI_INT, spaced(MPI_INT, 4 * sizeof(int)), "native");
        OK((form ? MPI_File_write : MPI_File_write_all)(file, mine, COUNT, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_sync(file));
        view_bytes(file);
        OK(MPI_File_read(file, all, 4 * COUNT, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < 4 * COUNT; i++) CHECK(all[i] == form + i);
        CHECK(size_of(file) == sizeof all);
    }
    OK(MPI_File_close(&file));
}

int main(void) {
    start(4);
    windows();
    file_on_nfs();
    return finish();
}
