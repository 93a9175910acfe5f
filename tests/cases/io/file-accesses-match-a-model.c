// Random interleaved views, in every form and by every path, move their own bytes and leave the gaps alone.
// area: io
// ranks: 1 2 5
// flags: none
// flags: --mca pretend_nodes 2
#include "files.h"

enum { MOST = 1 << 19, FORMS = 5, GAP = 0xee };
static unsigned char expected[MOST], found[MOST], memory[2 * MOST];
static int lengths[MOST], starts[MOST], offsets[MOST];

static int move(MPI_File file, int form, int writes, int count, MPI_Datatype type) {
    MPI_Status status;
    MPI_Request request;
#define EITHER(read, write, ...) OK(writes ? write(file, __VA_ARGS__) : read(file, __VA_ARGS__))
    if (form == 0) EITHER(MPI_File_read_at, MPI_File_write_at, 0, memory, count, type, &status);
    if (form == 1) EITHER(MPI_File_iread_at, MPI_File_iwrite_at, 0, memory, count, type, &request);
    if (form == 2) EITHER(MPI_File_read_at_all, MPI_File_write_at_all, 0, memory, count, type, &status);
    if (form == 3) EITHER(MPI_File_iread_at_all, MPI_File_iwrite_at_all, 0, memory, count, type, &request);
    if (form == 4) EITHER(MPI_File_read_at_all_begin, MPI_File_write_at_all_begin, 0, memory, count, type);
    if (form == 4) EITHER(MPI_File_read_at_all_end, MPI_File_write_at_all_end, memory, &status);
    if (form == 1 || form == 3) OK(MPI_Wait(&request, &status));
    return count_of(status, MPI_BYTE);
}

static void try_seed(MPI_File file, int seed) {
    srand(seed);
    int longest = (int[]){3, 40, 1500, 9000}[rand() % 4], is_regular = rand() % 2, owners = size + rand() % 2;
    int total = 1 + rand() % (longest < 100 ? MOST / 32 : MOST), step = 1 + rand() % 2, form = seed % FORMS;
    hint(file, "cb_buffer_size", (char *[]){"4001", "65536", "1048576"}[rand() % 3]);
    hint(file, "cb_nodes", (char *[]){"1", "2", "99"}[rand() % 3]);
    hint(file, "romio_cb_read", rand() % 4 ? "enable" : "automatic");
    hint(file, "romio_cb_write", rand() % 2 ? "enable" : "automatic");

    // Some files start empty, and then their gaps must read as zeros.
    int is_filled = rand() % 2, blocks = 0, count = 0, end = 0;
    memset(expected, is_filled ? GAP : 0, total);
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_write_at_all(file, 0, expected, is_filled && rank == 0 ? total : 0, MPI_BYTE, MPI_STATUS_IGNORE));
    for (int at = 0, turn = 0, len; at < total; at += len, turn++) {
        int owner = (is_regular ? turn : rand()) % owners;
        len = is_regular ? longest : 1 + rand() % longest;
        if (len > total - at) len = total - at;
        if (owner == rank) lengths[blocks] = len, starts[blocks++] = at;
        for (int i = at; i < at + len && owner < size; i++) {
            expected[i] = 1 + (i + owner) % 199, end = i + 1;
            if (owner == rank) offsets[count] = i, memory[step * count++] = expected[i];
        }
    }
    if (is_filled) end = total;

    MPI_Datatype filetype, type = spaced(MPI_BYTE, step);
    OK(MPI_Type_indexed(blocks, lengths, starts, MPI_BYTE, &filetype));
    set_view(file, 0, MPI_BYTE, filetype, "native");
    CHECK(move(file, form, 1, count, type) == count);
    OK(MPI_Barrier(WORLD));
    CHECK(size_of(file) == end);
    FILE *plain = fopen("model", "rb");
    CHECK(plain && (int)fread(found, 1, MOST, plain) == end && !fclose(plain) && !memcmp(found, expected, end));

    // The second read meets the end of the file.
    for (int cut = 0; cut < 2; cut++) {
        int left = 0;
        if (cut) OK(MPI_File_set_size(file, end = rand() % (end + 1)));
        while (left < count && offsets[left] < end) left++;
        memset(memory, GAP, step * count);
        CHECK(move(file, form, 0, count, type) == left);
        for (int i = 0; i < step * count; i++) CHECK(memory[i] == (i % step || i / step >= left ? GAP : expected[offsets[i / step]]));
    }
    OK(MPI_Type_free(&type));
    view_bytes(file);
}

int main(void) {
    start(0);
    MPI_File file = open_file("model", SCRATCH);
    for (int seed = 1; seed <= (under_valgrind() ? 10 : 100); seed++) try_seed(file, seed);
    OK(MPI_File_close(&file));
    return finish();
}
