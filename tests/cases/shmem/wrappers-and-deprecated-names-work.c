// A program of 2010 runs, without a finalize. Wrappers see the program's calls, and none of the library's own.
// area: shmem
// ranks: 2
// flags: none
// flags: --mca pretend_nodes 2
// compile: -Wno-deprecated-declarations
#include <pshmem.h>
#include <mpp/shmem.h>
#include "types.h"

static int barriers, puts_seen;

void shmem_barrier_all(void) {
    barriers++;
    pshmem_barrier_all();
}

void shmem_long_p(long *target, long value, int pe) {
    puts_seen++;
    pshmem_long_p(target, value, pe);
}

#define OLD_ATOMICS(type, prefix) \
    { \
        static type cell; \
        prefix##set(&cell, 1, NEXT), shmem_fence(); \
        prefix##inc(&cell, NEXT), prefix##add(&cell, 3, NEXT), shmem_quiet(); \
        CHECK(prefix##finc(&cell, NEXT) == 5 && prefix##fadd(&cell, 2, NEXT) == 6); \
        CHECK(prefix##cswap(&cell, 8, 9, NEXT) == 8 && prefix##swap(&cell, 10, NEXT) == 9); \
        CHECK(prefix##fetch(&cell, NEXT) == 10); \
    }

int main(void) {
    static short small;
    static long late;
    int major, minor;
    char name[_SHMEM_MAX_NAME_LEN];
    start_pes(0);
    rank = _my_pe(), size = _num_pes();
    shmem_info_get_version(&major, &minor);
    shmem_info_get_name(name);
    CHECK(major == _SHMEM_MAJOR_VERSION && minor == _SHMEM_MINOR_VERSION && !strcmp(name, _SHMEM_VENDOR_STRING));
    shmem_pcontrol(1);

    long *cell = shrealloc(shmalloc(4), sizeof *cell);
    shfree(shmemalign(256, 1));
    *cell = 0;
    shmem_barrier_all();
    shmem_p(cell, 3, NEXT);
    shmem_short_p(&small, -1, NEXT);
    shmem_long_wait(cell, 0);
    shmem_wait(cell, 0);
    shmem_short_wait_until(&small, _SHMEM_CMP_LT, 0);
    shmem_udcflush();
    OLD_ATOMICS(int, shmem_int_) OLD_ATOMICS(long, shmem_long_) OLD_ATOMICS(long long, shmem_longlong_)
    OLD_ATOMICS(long, shmem_)
    CHECK(*cell == 3 && barriers == 1 && puts_seen == 1);

    // The finalize at exit is collective, so the other PE is still there.
    if (rank == 0) usleep(100000), CHECK(shmem_long_fadd(&late, 1, 1) == 0);
    return passed();
}
