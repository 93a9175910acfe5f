// Ends, goes wrong or waits in the way that its argument names, on 3 PEs. tests/src/shmem.rs says what must come of it.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(name) (strcmp(argv[1], name) == 0)

static long cell, lock, words[100];

int main(int argc, char **argv) {
    long on_stack = 0;
    if (IS("before-init")) shmem_long_p(&cell, 1, 0);
    if (IS("atexit-alone")) atexit(shmem_finalize);
    shmem_init();
    int me = shmem_my_pe();
    long *heap = shmem_malloc(sizeof words);
    if (IS("atexit-alone") || IS("return")) {
        if (me == 1) usleep(100000), printf("got %ld\n", shmem_long_g(&cell, 2));
        return 0;
    }
    if (IS("lock")) shmem_set_lock(&lock), shmem_long_wait_until(&cell, SHMEM_CMP_NE, 0);
    if (IS("traffic")) {
        for (int i = 0; i < 5; i++) shmem_long_put(heap, words, 100, (me + 1) % 3);
        shmem_getmem(words, heap, 64, (me + 1) % 3);
        shmem_long_atomic_fetch_add(&cell, 1, (me + 1) % 3);
        shmem_quiet();
    }
    if (me == 1) {
        if (IS("stack")) shmem_long_put(&on_stack, words, 1, 2);
        if (IS("overrun")) shmem_getmem(words, heap, (size_t)1 << 40, 2);
        if (IS("high-pe")) shmem_long_atomic_inc(&cell, 3);
        if (IS("negative-pe")) shmem_long_g(&cell, -1);
        if (IS("misaligned")) shmem_long_atomic_add((long *)((char *)heap + 1), 1, 2);
        if (IS("comparison")) shmem_long_test(&cell, 99, 0);
        if (IS("free")) shmem_free(heap + 1);
        if (IS("context")) shmem_ctx_long_p(SHMEM_CTX_INVALID, &cell, 1, 2);
        if (IS("global-exit")) printf("flushed"), shmem_global_exit(7);
        if (IS("exit")) exit(3);
        if (IS("quick-exit")) _exit(0);
        if (IS("crash")) shmem_long_put(heap, (long *)8, 100, 0);
        if (IS("wait")) shmem_long_wait_until(&cell, SHMEM_CMP_GT, 4);
        if (IS("sleep")) pause();
    }
    shmem_barrier_all();
    shmem_finalize();
    if (IS("after-finalize") && me == 1) shmem_long_p(&cell, 1, 0);
    return 0;
}
