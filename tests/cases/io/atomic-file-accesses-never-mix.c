// In atomic mode a strided read sees one whole write, whichever ranks and threads write meanwhile.
// area: io
// ranks: 1 3
// flags: none
// flags: --mca osc message
// flags: --mca pretend_nodes 2
// compile: -pthread
#include "files.h"
#include <pthread.h>

enum { COUNT = 32 };
static MPI_File file;

static void *write_and_read(void *thread) {
    int values[COUNT];
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < COUNT; i++) values[i] = 1000 * round + 2 * rank + (thread != NULL);
        OK((thread ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < COUNT; i++) CHECK(values[i] == values[0]);
    }
    return NULL;
}

int main(void) {
    pthread_t other;
    int is_atomic;
    start_threaded(0);
    file = open_file("data", SCRATCH);
    set_view(file, 0, MPI_INT, spaced(MPI_INT, 8192), "native");
    OK(MPI_File_set_atomicity(file, 1));
    OK(MPI_File_get_atomicity(file, &is_atomic));
    CHECK(is_atomic);
    OK(pthread_create(&other, NULL, write_and_read, &other));
    write_and_read(NULL);
    OK(pthread_join(other, NULL));
    OK(MPI_File_close(&file));
    return finish();
}
