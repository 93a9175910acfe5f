// Each form of put and get, by its typed, generic and sized names, moves its elements and leaves their neighbours.
// area: shmem
// ranks: 3
// simulated: 3
// flags: none
// flags: --mca pretend_nodes 2
// compile: -O0
#include <shmem.h>
#include "types.h"

enum { LEN = 12, LARGE = 3 << 20 };
static uint64_t arrivals;

// `in` is symmetric, and `want` is an expression in `i` for what it must hold after `call`.
#define PUT(call, want) \
    for (int i = 0; i < LEN; i++) in[i] = 0, out[i] = 20 * rank + i + 1; \
    shmem_barrier_all(); \
    call; \
    shmem_ctx_quiet(ctx); \
    shmem_barrier_all(); \
    for (int i = 0, first = 20 * PREVIOUS + 1; i < LEN; i++) CHECK(in[i] == (want));

#define GET(call, want) \
    memset(out, 0, sizeof out); \
    call; \
    for (int i = 0, first = 20 * NEXT + 1; i < LEN; i++) CHECK(out[i] == (want));

#define FIVE (i < 5 ? first + i : 0)
#define STRIDED (i % 3 == 0 ? first + i / 3 * 2 : 0)
#define SIGNAL &arrivals, 1, SHMEM_SIGNAL_ADD

// The arguments are nothing, or a context and a comma.
#define BLOCKS(put, put_nbi, put_signal, put_signal_nbi, iput, get, get_nbi, iget, ...) \
    PUT(put(__VA_ARGS__ in, out, 5, NEXT), FIVE) \
    PUT(put_nbi(__VA_ARGS__ in, out, 5, NEXT), FIVE) \
    PUT(put_signal(__VA_ARGS__ in, out, 5, SIGNAL, NEXT), FIVE) \
    PUT(put_signal_nbi(__VA_ARGS__ in, out, 5, SIGNAL, NEXT), FIVE) \
    PUT(iput(__VA_ARGS__ in, out, 3, 2, 4, NEXT), STRIDED) \
    signals += 2; \
    memcpy(in, out, sizeof out); \
    shmem_barrier_all(); \
    GET(get(__VA_ARGS__ out, in, 5, NEXT), FIVE) \
    GET((get_nbi(__VA_ARGS__ out, in, 5, NEXT), shmem_quiet(), shmem_ctx_quiet(ctx)), FIVE) \
    GET(iget(__VA_ARGS__ out, in, 3, 2, 4, NEXT), STRIDED) \
    shmem_barrier_all();

#define NAMED(prefix, ...) \
    BLOCKS(prefix##put, prefix##put_nbi, prefix##put_signal, prefix##put_signal_nbi, prefix##iput, prefix##get, \
           prefix##get_nbi, prefix##iget, __VA_ARGS__) \
    PUT(prefix##p(__VA_ARGS__ in + 1, out[0], NEXT), i == 1 ? first : 0) \
    CHECK(prefix##g(__VA_ARGS__ in + 1, NEXT) == out[0]); \
    shmem_barrier_all();

#define TYPED(type, name) \
    { \
        static type global[LEN]; \
        type out[LEN], *in = global; \
        NAMED(shmem_##name##_, ) NAMED(shmem_, ctx, ) \
        in = heap; \
        NAMED(shmem_ctx_##name##_, ctx, ) NAMED(shmem_, ) \
    }

#define SIZED_WITH(prefix, bits, ...) \
    BLOCKS(prefix##put##bits, prefix##put##bits##_nbi, prefix##put##bits##_signal, prefix##put##bits##_signal_nbi, \
           prefix##iput##bits, prefix##get##bits, prefix##get##bits##_nbi, prefix##iget##bits, __VA_ARGS__)
#define SIZED(type, bits) \
    { \
        type out[LEN], *in = heap; \
        SIZED_WITH(shmem_, bits, ) SIZED_WITH(shmem_ctx_, bits, ctx, ) \
    }

static void move_bytes(unsigned char *heap) {
    static unsigned char out[LARGE];
    for (size_t len = 0; len < LARGE - 2; len = 7 * len + 1) {
        for (size_t i = 0; i < len; i++) out[i] = i % 251 + rank;
        heap[0] = heap[len + 1] = 77;
        shmem_barrier_all();
        shmem_putmem(heap + 1, out, len, NEXT);
        memset(out, 0, len); // The source is the program's again.
        shmem_barrier_all();
        CHECK(heap[0] == 77 && heap[len + 1] == 77);
        shmem_getmem(out, heap + 1, len, NEXT);
        for (size_t i = 0; i < len; i++) CHECK(heap[i + 1] == i % 251 + PREVIOUS && out[i] == i % 251 + rank);
        shmem_barrier_all();
    }
    shmem_putmem(NULL, NULL, 0, NEXT);
    shmem_getmem(NULL, NULL, 0, NEXT);
}

int main(void) {
    shmem_ctx_t ctx;
    uint64_t signals = 0;
    start_shmem(0);
    OK(shmem_ctx_create(0, &ctx));
    void *heap = shmem_malloc(LARGE);
    RMA_TYPES(TYPED)
    SIZED(int8_t, 8) SIZED(int16_t, 16) SIZED(int32_t, 32) SIZED(int64_t, 64) SIZED(__int128, 128)
    CHECK(shmem_signal_fetch(&arrivals) == signals);
    move_bytes(heap);
    return finish_shmem();
}
