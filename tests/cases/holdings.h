// What a process holds of the things that a library can leak.
#pragma once
#include <dirent.h>
#include <malloc.h>
#include "check.h"

typedef struct {
    int descriptors, mappings, threads;
} Holdings;

static inline int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    CHECK(folder != NULL);
    for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

// Private mappings come and go with the allocator's arenas and its cache of stacks, so they do not count.
static inline int count_shared_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char access[5];
    int count = 0;
    CHECK(maps != NULL);
    while (fscanf(maps, "%*s %4s%*[^\n]", access) == 1) count += access[3] == 's';
    fclose(maps);
    return count;
}

// A thread that has been joined stays listed for a moment, so this waits a while for the count to fall to `threads`.
static inline Holdings holdings(int threads) {
    for (int tries = 0; tries < 5000 && count_entries("/proc/self/task") > threads; tries++) usleep(1000);
    return (Holdings){count_entries("/proc/self/fd"), count_shared_mappings(), count_entries("/proc/self/task")};
}

static inline int still_holds(Holdings before) {
    Holdings now = holdings(before.threads);
    return now.descriptors == before.descriptors && now.mappings == before.mappings && now.threads == before.threads;
}

// The walk over all faults compares this line between runs.
static inline void print_holdings(void) {
    Holdings now = holdings(1);
    dprintf(1, "holds %d descriptors, %d mappings, %d threads\n", now.descriptors, now.mappings, now.threads);
}

// Bytes allocated and not freed. Valgrind has its own allocator, and its own check.
static inline long heap_in_use(void) {
    if (under_valgrind()) return 0;
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}
