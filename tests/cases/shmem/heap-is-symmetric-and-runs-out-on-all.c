// Blocks are symmetric, aligned, zeroed and kept as asked. A full heap gives NULL, and freed space comes back whole.
// area: shmem
// ranks: singleton 3
// flags: none
// flags: --mca pretend_nodes 2
// env: SHMEM_SYMMETRIC_SIZE=7.5m
#include <shmem.h>
#include "types.h"

enum { MIB = 1 << 20 };

static char *symmetric(char *block, size_t len) {
    CHECK(block && (uintptr_t)block % _Alignof(max_align_t) == 0 && shmem_addr_accessible(block, NEXT));
    shmem_char_p(block + len - 1, rank + 1, NEXT);
    shmem_barrier_all();
    CHECK(block[len - 1] == PREVIOUS + 1);
    return block;
}

int main(void) {
    start_shmem(0);
    CHECK(!shmem_malloc(0) && !shmem_calloc(0, 8) && !shmem_align(64, 0) && !shmem_malloc(64 * MIB));
    CHECK(!shmem_malloc(SIZE_MAX) && !shmem_calloc(SIZE_MAX / 2 + 2, 2) && !shmem_align(64, SIZE_MAX - 8));
    shmem_free(NULL);

    char *all = symmetric(shmem_malloc(7 * MIB), 7 * MIB);
    memset(all, 1, 7 * MIB);
    shmem_free(all);
    char *zeroed = shmem_calloc(1000, 1000), *wall = symmetric(shmem_malloc(1), 1);
    for (int i = 0; i < 1000000; i++) CHECK(zeroed[i] == 0);
    shmem_free(zeroed);
    for (size_t alignment = 8; alignment <= 2 * MIB; alignment *= 8) {
        char *aligned = symmetric(shmem_align(alignment, 100), 100);
        CHECK((uintptr_t)aligned % alignment == 0);
        shmem_free(aligned);
    }

    char *grown = symmetric(shmem_realloc(NULL, 100), 100);
    grown = symmetric(shmem_realloc(grown, 2 * MIB), 2 * MIB);
    CHECK(!shmem_realloc(grown, 64 * MIB) && grown[99] == PREVIOUS + 1);
    grown = shmem_realloc(grown, 100);
    CHECK(grown[99] == PREVIOUS + 1 && !shmem_realloc(grown, 0));
    shmem_free(symmetric(shmem_malloc_with_hints(8, SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE), 8));
    shmem_free(wall);

    char *blocks[64];
    int count = 0;
    while (count < 64 && (blocks[count] = shmem_malloc(MIB / 2))) count++;
    CHECK(count >= 15 && count < 64);
    for (int odd = 0; odd < 2; odd++) {
        for (int i = odd; i < count; i += 2) shmem_free(blocks[i]);
    }
    symmetric(shmem_malloc(7 * MIB), 7 * MIB);
    return finish_shmem();
}
