// Each atomic, by its typed and generic names, gives the old value, makes the new one and leaves its neighbours.
// area: shmem
// ranks: 3
// flags: none
// flags: --mca pretend_nodes 2
// compile: -O0
#include <shmem.h>
#include "types.h"

#define QUIET shmem_quiet(), shmem_ctx_quiet(ctx)
#define FETCHES(call, value) got = 0, call, QUIET, CHECK(got == (value));

// The last arguments are nothing, or a context and a comma.
#define EXTENDED(type, prefix, ...) \
    prefix##set(__VA_ARGS__ cell, (type)((type)-5 / 2), NEXT), QUIET; \
    CHECK(prefix##fetch(__VA_ARGS__ cell, NEXT) == (type)((type)-5 / 2)); \
    CHECK(prefix##swap(__VA_ARGS__ cell, 7, NEXT) == (type)((type)-5 / 2)); \
    FETCHES(prefix##swap_nbi(__VA_ARGS__ &got, cell, 8, NEXT), 7) \
    FETCHES(prefix##fetch_nbi(__VA_ARGS__ &got, cell, NEXT), 8)

#define STANDARD(type, prefix, ...) \
    prefix##set(__VA_ARGS__ cell, -1, NEXT), QUIET; \
    CHECK(prefix##fetch_inc(__VA_ARGS__ cell, NEXT) == (type)-1); \
    prefix##inc(__VA_ARGS__ cell, NEXT), prefix##add(__VA_ARGS__ cell, 10, NEXT), QUIET; \
    CHECK(prefix##fetch_add(__VA_ARGS__ cell, -2, NEXT) == 11); \
    CHECK(prefix##compare_swap(__VA_ARGS__ cell, 8, 30, NEXT) == 9); \
    CHECK(prefix##compare_swap(__VA_ARGS__ cell, 9, 20, NEXT) == 9); \
    FETCHES(prefix##compare_swap_nbi(__VA_ARGS__ &got, cell, 20, 40, NEXT), 20) \
    FETCHES(prefix##fetch_inc_nbi(__VA_ARGS__ &got, cell, NEXT), 40) \
    FETCHES(prefix##fetch_add_nbi(__VA_ARGS__ &got, cell, 2, NEXT), 41) \
    CHECK(prefix##fetch(__VA_ARGS__ cell, NEXT) == 43);

#define BITWISE(type, prefix, ...) \
    prefix##set(__VA_ARGS__ cell, -1, NEXT), QUIET; \
    prefix##and(__VA_ARGS__ cell, 0x3c, NEXT), QUIET; \
    prefix##or(__VA_ARGS__ cell, 0x05, NEXT), QUIET; \
    prefix##xor(__VA_ARGS__ cell, 0x11, NEXT), QUIET; \
    CHECK(prefix##fetch_and(__VA_ARGS__ cell, 0x0f, NEXT) == 0x2c); \
    CHECK(prefix##fetch_or(__VA_ARGS__ cell, 0x06, NEXT) == 0x0c); \
    CHECK(prefix##fetch_xor(__VA_ARGS__ cell, 0x03, NEXT) == 0x0e); \
    FETCHES(prefix##fetch_and_nbi(__VA_ARGS__ &got, cell, 0x07, NEXT), 0x0d) \
    FETCHES(prefix##fetch_or_nbi(__VA_ARGS__ &got, cell, 0x0c, NEXT), 0x05) \
    FETCHES(prefix##fetch_xor_nbi(__VA_ARGS__ &got, cell, 0x09, NEXT), 0x0d) \
    CHECK(prefix##fetch(__VA_ARGS__ cell, NEXT) == 0x04);

#define EACH_NAME(FAMILY, type, name) \
    { \
        static type cells[3] = {5, 0, 5}; \
        type got, *cell = cells + 1; \
        FAMILY(type, shmem_##name##_atomic_, ) FAMILY(type, shmem_atomic_, ctx, ) \
        CHECK(shmem_g(cells, NEXT) == 5 && shmem_g(cells + 2, NEXT) == 5); \
        cell = heap; \
        FAMILY(type, shmem_ctx_##name##_atomic_, ctx, ) FAMILY(type, shmem_atomic_, ) \
    }
#define TRY_EXTENDED(type, name) EACH_NAME(EXTENDED, type, name)
#define TRY_STANDARD(type, name) EACH_NAME(STANDARD, type, name)
#define TRY_BITWISE(type, name) EACH_NAME(BITWISE, type, name)

int main(void) {
    shmem_ctx_t ctx;
    start_shmem(0);
    OK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx));
    void *heap = shmem_malloc(8);
    EXTENDED_ATOMIC_TYPES(TRY_EXTENDED)
    STANDARD_ATOMIC_TYPES(TRY_STANDARD)
    BITWISE_TYPES(TRY_BITWISE)
    shmem_ctx_destroy(ctx);
    return finish_shmem();
}
