// Checks every collective on one team or active set.
#pragma once
#include <complex.h>
#include <shmem.h>
#include <stdint.h>

#include "check.h"

enum { MOST_PES = 9, LONGEST = 3000, ROOM = 3 * MOST_PES * LONGEST + 1, UNTOUCHED = -7 };

// An active set if `team` is SHMEM_TEAM_INVALID.
typedef struct {
    shmem_team_t team;
    int start, log_stride, n, me;
    int64_t *in, *out;
} Party;

static long psync[SHMEM_SYNC_SIZE], pwrk[LONGEST];

#define IS_TEAM(p) ((p).team != SHMEM_TEAM_INVALID)
#define SET(p) (p).start, (p).log_stride, (p).n

static inline Party new_party(void) {
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) psync[i] = SHMEM_SYNC_VALUE;
    Party p = {.in = shmem_malloc(ROOM * sizeof(int64_t)), .out = shmem_malloc(ROOM * sizeof(int64_t))};
    CHECK(p.in && p.out && size <= MOST_PES);
    return p;
}

static inline int64_t item(int pe, int index) { return 1000000 * (int64_t)(pe + 1) + index; }

static inline void refill(Party p, int count) {
    for (int i = 0; i <= 3 * p.n * count; i++) p.in[i] = item(p.me, i), p.out[i] = UNTOUCHED;
    if (IS_TEAM(p)) OK(shmem_team_sync(p.team));
    else shmem_barrier(SET(p), psync);
}

static inline void check_broadcast(Party p, int count) {
    for (int root = 0; root < p.n; root += 2) {
        refill(p, count);
        if (IS_TEAM(p)) OK(shmem_int64_broadcast(p.team, p.out, p.in, count, root));
        else shmem_broadcast64(p.out, p.in, count, root, SET(p), psync);
        for (int i = 0; i < count; i++) CHECK(p.out[i] == (p.me != root || IS_TEAM(p) ? item(root, i) : UNTOUCHED));
        CHECK(p.out[count] == UNTOUCHED);
    }
}

static inline void check_collects(Party p, int count) {
    refill(p, count);
    if (IS_TEAM(p)) OK(shmem_int64_fcollect(p.team, p.out, p.in, count));
    else shmem_fcollect64(p.out, p.in, count, SET(p), psync);
    for (int i = 0; i < p.n * count; i++) CHECK(p.out[i] == item(i / count, i % count));
    CHECK(p.out[p.n * count] == UNTOUCHED);

    refill(p, count);
    if (IS_TEAM(p)) OK(shmem_int64_collect(p.team, p.out, p.in, (p.me + 1) % 3 * count));
    else shmem_collect64(p.out, p.in, (p.me + 1) % 3 * count, SET(p), psync);
    int64_t *next = p.out;
    for (int pe = 0; pe < p.n; pe++)
        for (int i = 0; i < (pe + 1) % 3 * count; i++) CHECK(*next++ == item(pe, i));
    CHECK(*next == UNTOUCHED);
}

static inline void check_alltoalls(Party p, int count) {
    for (int in_place = 0; in_place < 2; in_place++) {
        int64_t *out = in_place ? p.in : p.out;
        refill(p, count);
        if (IS_TEAM(p)) OK(shmem_int64_alltoall(p.team, out, p.in, count));
        else shmem_alltoall64(out, p.in, count, SET(p), psync);
        for (int i = 0; i < p.n * count; i++) CHECK(out[i] == item(i / count, p.me * count + i % count));
    }
    refill(p, count);
    if (IS_TEAM(p)) OK(shmem_int64_alltoalls(p.team, p.out, p.in, 2, 3, count));
    else shmem_alltoalls64(p.out, p.in, 2, 3, count, SET(p), psync);
    for (int i = 0; i < p.n * count; i++)
        CHECK(p.out[2 * i] == item(i / count, 3 * (p.me * count + i % count)) && p.out[2 * i + 1] == UNTOUCHED);
}

static inline int64_t sum_below(int pes, int index) { return 500000 * (int64_t)pes * (pes + 1) + (int64_t)pes * index; }

// Apart, in place, and overlapping.
static inline void check_sums(Party p, int count) {
    int64_t *outs[] = {p.out, p.in, p.in + 1};
    for (int way = 0; way < 3; way++) {
        int64_t *out = outs[way];
        refill(p, count);
        if (IS_TEAM(p)) OK(shmem_int64_sum_reduce(p.team, out, p.in, count));
        else shmem_long_sum_to_all(out, p.in, count, SET(p), pwrk, psync);
        for (int i = 0; i < count; i++) CHECK(out[i] == sum_below(p.n, i));
        CHECK(p.out[count] == UNTOUCHED);
        for (int inclusive = 0; inclusive < 2 && IS_TEAM(p); inclusive++) {
            refill(p, count);
            OK((inclusive ? shmem_int64_sum_inscan : shmem_int64_sum_exscan)(p.team, out, p.in, count));
            for (int i = 0; i < count; i++) CHECK(out[i] == sum_below(p.me + inclusive, i));
        }
    }
}

// Each PE gives `value`, which depends on `pe`; `step` folds `value` into `all`.
#define CHECK_REDUCTION(p, type, name, operand, step) \
    do { \
        type *in = (type *)(p).in, *out = (type *)(p).out, all = 0, value; \
        for (int pe = 0; pe < (p).n; pe++) { \
            value = (operand), all = pe ? (step) : value; \
            if (pe == (p).me) in[0] = in[1] = value; \
        } \
        if (IS_TEAM(p)) OK(shmem_##name##_reduce((p).team, out, in, 2)); \
        else shmem_##name##_to_all(out, in, 2, SET(p), (type *)pwrk, psync); \
        CHECK(out[0] == all && out[1] == all); \
    } while (0)

static inline void check_operations(Party p) {
    CHECK_REDUCTION(p, short, short_min, 2 - pe, value < all ? value : all);
    CHECK_REDUCTION(p, int, int_max, pe * (3 - pe) - 1, value > all ? value : all);
    CHECK_REDUCTION(p, float, float_prod, pe + 1.5f, all * value);
    CHECK_REDUCTION(p, long double, longdouble_sum, pe + 0x1p-55L, all + value);
    CHECK_REDUCTION(p, long double, longdouble_max, 1 + pe * 0x1p-60L, value > all ? value : all);
    CHECK_REDUCTION(p, float complex, complexf_sum, pe - 2 * pe * I, all + value);
    CHECK_REDUCTION(p, double complex, complexd_prod, 1 + (pe + 1) * I, all * value);
    uint64_t *in = (uint64_t *)p.in, *out = (uint64_t *)p.out, everyone = (1u << p.n) - 1;
    in[0] = 1u << p.me | 1u << 20;
    if (IS_TEAM(p)) {
        OK(shmem_uint64_and_reduce(p.team, out, in, 1));
        OK(shmem_uint64_or_reduce(p.team, out + 1, in, 1));
        OK(shmem_uint64_xor_reduce(p.team, out + 2, in, 1));
    } else {
        shmem_long_and_to_all(p.out, p.in, 1, SET(p), pwrk, psync);
        shmem_long_or_to_all(p.out + 1, p.in, 1, SET(p), pwrk, psync);
        shmem_long_xor_to_all(p.out + 2, p.in, 1, SET(p), pwrk, psync);
    }
    CHECK(out[0] == (1u << 20 | (p.n == 1)) && out[1] == (everyone | 1u << 20));
    CHECK(out[2] == (everyone | (uint64_t)(p.n % 2) << 20));
}

static inline void check_party(Party p) {
    const int counts[] = {0, 1, 7, 8, LONGEST};
    for (int i = 0; i < 5; i++) {
        check_broadcast(p, counts[i]);
        check_collects(p, counts[i]);
        check_alltoalls(p, counts[i]);
        check_sums(p, counts[i]);
    }
    check_operations(p);
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) CHECK(psync[i] == SHMEM_SYNC_VALUE);
}

static inline void check_team(Party p, shmem_team_t team) {
    p.team = team, p.n = shmem_team_n_pes(team), p.me = shmem_team_my_pe(team);
    if (IS_TEAM(p)) check_party(p);
}

static inline void check_set(Party p, int start, int log_stride, int n) {
    p.team = SHMEM_TEAM_INVALID, p.start = start, p.log_stride = log_stride, p.n = n;
    p.me = (rank - start) >> log_stride;
    if (p.me >= 0 && p.me < n && start + (p.me << log_stride) == rank) check_party(p);
}
