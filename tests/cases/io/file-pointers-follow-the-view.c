// Individual and shared pointers, ordered access, appending, sequential files, and offsets above 4 GiB.
// area: io
// ranks: 1 3
// simulated: 3
// flags: none
// flags: --mca pretend_nodes 2
#include "files.h"

static MPI_Offset position(MPI_File file, int is_shared) {
    MPI_Offset offset;
    OK(is_shared ? MPI_File_get_position_shared(file, &offset) : MPI_File_get_position(file, &offset));
    return offset;
}

static void far_into_the_file(void) {
    const MPI_Offset far = 5LL << 30;
    MPI_File file = open_file("ufs:far", SCRATCH);
    MPI_Request requests[2];
    MPI_Offset byte;
    int values[4] = {rank, 10 + rank, 20 + rank, 30 + rank}, back[4];
    CHECK(access("far", F_OK) == 0);
    set_view(file, far + 4 * rank, MPI_INT, spaced(MPI_INT, 4 * size), "native");
    OK(MPI_File_iwrite_all(file, values, 2, MPI_INT, &requests[0]));
    OK(MPI_File_iwrite_all(file, values + 2, 2, MPI_INT, &requests[1]));
    CHECK(position(file, 0) == 4);
    OK(MPI_Wait(&requests[1 - rank % 2], MPI_STATUS_IGNORE));
    OK(MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE));
    CHECK(size_of(file) == far + 16 * size);
    OK(MPI_File_get_byte_offset(file, 3, &byte));
    CHECK(byte == far + 4 * rank + 12 * size);
    OK(MPI_File_seek(file, -1, MPI_SEEK_END));
    CHECK(position(file, 0) == 3);
    OK(MPI_File_seek(file, -3, MPI_SEEK_CUR));
    OK(MPI_File_read(file, back, 4, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(!memcmp(back, values, sizeof back));
    OK(MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL && access("far", F_OK) != 0);
}

int main(void) {
    enum { EACH = 50 };
    int value, seen[3] = {0}, mine[3];
    start(0);
    far_into_the_file();

    MPI_File file = open_file("log", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR);
    set_view(file, 0, MPI_INT, MPI_INT, "native");
    for (int i = 0; i < EACH; i++) OK(MPI_File_write_shared(file, &(int){rank * EACH + i}, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_CUR));
    CHECK(position(file, 1) == size * EACH && position(file, 0) == 0);
    for (int i = 0; i < size * EACH; i++) {
        OK(MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
        CHECK(value / EACH < size && value % EACH == seen[value / EACH]++);
    }
    OK(MPI_File_close(&file));

    file = open_file("log", MPI_MODE_WRONLY | MPI_MODE_APPEND);
    CHECK(position(file, 0) == 4 * size * EACH && position(file, 1) == 4 * size * EACH);
    OK(MPI_File_write_ordered_begin(file, (int[]){rank, rank, rank}, rank + 1, MPI_INT));
    OK(MPI_File_write_ordered_end(file, NULL, MPI_STATUS_IGNORE));
    OK(MPI_File_preallocate(file, 4096));
    OK(MPI_File_preallocate(file, 16));
    CHECK(size_of(file) == 4096);
    OK(MPI_File_close(&file));

    file = open_file("log", MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE);
    FAILS(MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    for (int i = 0; i < EACH; i++) OK(MPI_File_read_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native");
    OK(MPI_File_read_ordered(file, mine, rank + 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(mine[0] == rank && mine[rank] == rank && position(file, 1) == size * (size + 1) / 2);
    OK(MPI_File_close(&file));
    return finish();
}
