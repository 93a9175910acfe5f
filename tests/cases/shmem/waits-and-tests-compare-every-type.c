// Waits and tests compare by the type's own sign, skip masked variables, and see what another PE writes later.
// area: shmem
// ranks: 2
// simulated: 2
// flags: none
// flags: --mca pretend_nodes 2
// compile: -O0
#include <shmem.h>
#include "types.h"

static const int ends_only[4] = {0, 1, 1, 0}, none[4] = {1, 1, 1, 1};
static size_t found[4];

#define COMPARISONS(type, prefix) \
    for (int i = 0; i < 3; i++) { \
        type other = (type[]){-1, 2, 3}[i]; \
        CHECK(prefix##test(v + 1, SHMEM_CMP_EQ, other) == (v[1] == other)); \
        CHECK(prefix##test(v + 1, SHMEM_CMP_NE, other) == (v[1] != other)); \
        CHECK(prefix##test(v + 1, SHMEM_CMP_GT, other) == (v[1] > other)); \
        CHECK(prefix##test(v + 1, SHMEM_CMP_GE, other) == (v[1] >= other)); \
        CHECK(prefix##test(v + 1, SHMEM_CMP_LT, other) == (v[1] < other)); \
        CHECK(prefix##test(v + 1, SHMEM_CMP_LE, other) == (v[1] <= other)); \
    }

// `v` holds 1 2 3 4, and `values` 1 0 0 4.
#define SETS(call) \
    CHECK(call##_any(v, 4, NULL, SHMEM_CMP_EQ, 3) == 2); \
    CHECK(call##_any(v, 4, ends_only, SHMEM_CMP_GT, 1) == 3); \
    CHECK(call##_any(v, 4, none, SHMEM_CMP_GT, 0) == SIZE_MAX && call##_any(v, 0, NULL, SHMEM_CMP_GT, 0) == SIZE_MAX); \
    CHECK(call##_any_vector(v + 1, 3, NULL, SHMEM_CMP_EQ, values + 1) == 2); \
    CHECK(call##_some(v, 4, found, ends_only, SHMEM_CMP_GT, 1) == 1 && found[0] == 3); \
    CHECK(call##_some(v, 4, found, none, SHMEM_CMP_GT, 0) == 0); \
    CHECK(call##_some_vector(v, 4, found, NULL, SHMEM_CMP_EQ, values) == 2 && found[0] + found[1] == 3);

#define NAMED(type, prefix) \
    prefix##wait_until(v + 3, SHMEM_CMP_EQ, 4); \
    prefix##wait_until_all(v, 4, NULL, SHMEM_CMP_GT, 0); \
    prefix##wait_until_all(v, 4, none, SHMEM_CMP_EQ, 9); \
    prefix##wait_until_all_vector(v, 4, ends_only, SHMEM_CMP_EQ, values); \
    COMPARISONS(type, prefix) SETS(prefix##wait_until) SETS(prefix##test) \
    CHECK(prefix##test_all(v, 4, NULL, SHMEM_CMP_GT, 0) && !prefix##test_all(v, 4, NULL, SHMEM_CMP_GT, 1)); \
    CHECK(prefix##test_all(v, 4, none, SHMEM_CMP_EQ, 9)); \
    CHECK(prefix##test_all_vector(v, 4, ends_only, SHMEM_CMP_EQ, values)); \
    CHECK(!prefix##test_all_vector(v, 4, NULL, SHMEM_CMP_EQ, values)); \
    CHECK(prefix##test_any(v, 4, NULL, SHMEM_CMP_EQ, 9) == SIZE_MAX); \
    CHECK(prefix##test_some(v, 4, found, NULL, SHMEM_CMP_EQ, 9) == 0);

#define TYPED(type, name) \
    { \
        static type v[4]; \
        type values[4] = {1, 0, 0, 4}; \
        for (int i = 0; i < 4; i++) shmem_atomic_set(v + i, i + 1, NEXT); \
        NAMED(type, shmem_##name##_) NAMED(type, shmem_) \
    }

// A waiter that has gone to sleep is woken by each kind of write, also by a plain store.
static void write_late(void) {
    static long flag;
    for (long way = 1; way <= 4; way++) {
        if (rank == 0) {
            long *direct = shmem_ptr(&flag, 1);
            usleep(20000);
            if (way == 1) shmem_p(&flag, way, 1);
            if (way == 2) shmem_put_nbi(&flag, &way, 1, 1);
            if (way == 3 || (way == 4 && !direct)) shmem_atomic_inc(&flag, 1);
            if (way == 4 && direct) *direct = way;
        } else {
            shmem_wait_until(&flag, SHMEM_CMP_EQ, way);
            shmem_p(&flag, way, 0);
        }
        while (!shmem_test(&flag, SHMEM_CMP_GE, way)) {}
    }
}

// Repeated calls must come to each variable that satisfies the condition.
static void take_turns(void) {
    static int ones[3] = {1, 1, 1};
    int seen = 0;
    for (int i = 0; i < 1000; i++) seen |= 1 << shmem_test_any(ones, 3, NULL, SHMEM_CMP_EQ, 1);
    CHECK(seen == 7);
}

int main(void) {
    start_shmem(2);
    STANDARD_ATOMIC_TYPES(TYPED)
    write_late();
    take_turns();
    return finish_shmem();
}
