// Shared by the cases for UCX. They run on pretended nodes, with UCX's tcp transport on loopback.
#pragma once
#include "check.h"

static inline int has_loaded_ucx(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    int found = 0;
    CHECK(maps != NULL);
    while (fgets(line, sizeof line, maps)) found |= strstr(line, "/libucp.so") != NULL;
    fclose(maps);
    return found;
}

// A pair starts on TCP, and has moved to UCX after a few round trips.
static inline void get_acquainted(MPI_Comm comm) {
    for (int round = 0; round < 4; round++)
        for (int step = 1; step < size; step++)
            OK(MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % size, 0, NULL, 0, MPI_BYTE, (rank + size - step) % size,
                            0, comm, MPI_STATUS_IGNORE));
}

static inline int *pattern(int count, int seed) {
    int *data = malloc(count * sizeof(int) + 1);
    for (int i = 0; i < count; i++) data[i] = seed + 7 * i;
    return data;
}

static inline int is_pattern(const int *data, int count, int seed) {
    for (int i = 0; i < count; i++)
        if (data[i] != seed + 7 * i) return 0;
    return 1;
}
