// Signals, fences, locks and atomics under contention, and a target that makes no call.
#pragma once
#include <pthread.h>
#include "types.h"

enum { ROUNDS = 100, THREADS = 3, WORDS = 20000 };

static void data_precedes_its_flag(void) {
    static long in[WORDS], out[WORDS], flag;
    static uint64_t signal;
    for (long round = 1; round <= 12; round++) {
        size_t len = round > 6 ? WORDS : 3;
        for (size_t i = 0; i < len; i++) out[i] = round + i;
        if (round % 3 == 0) {
            shmem_put_nbi(in, out, len, NEXT);
            shmem_fence();
            shmem_atomic_set(&flag, round, NEXT);
            shmem_wait_until(&flag, SHMEM_CMP_EQ, round);
        } else {
            (round % 3 == 1 ? shmem_putmem_signal : shmem_putmem_signal_nbi)(
                in, out, len * sizeof *in, &signal, round, SHMEM_SIGNAL_SET, NEXT);
            CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GE, round) == round);
        }
        for (size_t i = len; i--;) CHECK(in[i] == round + i);
        shmem_barrier_all();
    }
    shmem_signal_set(&signal, 100, NEXT);
    shmem_fence();
    shmem_signal_add(&signal, 5, NEXT);
    shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 105);
}

static void locks_exclude(void) {
    static long lock, total;
    if (rank == 0) OK(shmem_test_lock(&lock));
    shmem_barrier_all();
    if (rank != 0) CHECK(shmem_test_lock(&lock) == 1);
    shmem_barrier_all();
    if (rank == 0) shmem_clear_lock(&lock);
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2 || shmem_test_lock(&lock)) shmem_set_lock(&lock);
        shmem_p(&total, shmem_g(&total, size - 1) + 1, size - 1);
        shmem_clear_lock(&lock);
    }
    shmem_barrier_all();
    CHECK(shmem_g(&total, size - 1) == size * ROUNDS);
}

static long tickets, sum_of_tickets;

static void *draw_tickets(void *has_own_context) {
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    if (has_own_context) OK(shmem_ctx_create(SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE, &ctx));
    for (int round = 0; round < ROUNDS; round++) {
        shmem_atomic_add(ctx, &sum_of_tickets, shmem_atomic_fetch_inc(ctx, &tickets, 0), size - 1);
    }
    if (has_own_context) shmem_ctx_destroy(ctx);
    return NULL;
}

static void threads_lose_no_update(void) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) OK(pthread_create(threads + i, NULL, draw_tickets, (void *)i));
    shmem_barrier_all();
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
    shmem_barrier_all();
    long drawn = size * THREADS * ROUNDS;
    CHECK(shmem_g(&tickets, 0) == drawn && shmem_g(&sum_of_tickets, size - 1) == drawn * (drawn - 1) / 2);
}

static void target_computes(void) {
    static long gift = 42, copy, visitors;
    if (rank == 0) {
        while (__atomic_load_n(&visitors, __ATOMIC_ACQUIRE) < size - 1) usleep(100);
        CHECK(copy == 42);
    } else {
        shmem_p(&copy, shmem_g(&gift, 0), 0);
        shmem_quiet();
        shmem_atomic_inc(&visitors, 0);
    }
    // Nor does the origin make a call, after a put that it has not completed.
    static long last;
    shmem_p(&last, 1, NEXT);
    while (!__atomic_load_n(&last, __ATOMIC_ACQUIRE)) usleep(100);
}

static int contend(void) {
    int provided, level;
    OK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided));
    shmem_query_thread(&level);
    join_shmem(0);
    CHECK(provided == SHMEM_THREAD_MULTIPLE && level == provided);
    data_precedes_its_flag();
    locks_exclude();
    target_computes();
    threads_lose_no_update();
    return finish_shmem();
}
