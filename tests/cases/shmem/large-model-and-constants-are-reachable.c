// A program at a fixed address, with large variables in a segment of their own, reaches all of them and its constants.
// area: shmem
// ranks: 2
// flags: none
// flags: --mca osc message
// compile: -fno-pie -no-pie -mcmodel=large -Wl,-z,now
#include <shmem.h>
#include "check.h"

enum { MANY = 1 << 16 };

static const long constants[MANY] = {[MANY - 1] = 42};
static long given[MANY] = {[MANY - 1] = 7}, zeros[MANY], small = 3;

int main(void) {
    start_shmem(2);
    long *variables[] = {&given[MANY - 1], &zeros[MANY - 1], &small}, before[] = {7, 0, 3};
    for (int i = 0; i < 3; i++) CHECK(shmem_long_atomic_fetch_add(variables[i], 10 + rank, 1 - rank) == before[i]);
    shmem_barrier_all();
    for (int i = 0; i < 3; i++) CHECK(*variables[i] == before[i] + 11 - rank);
    CHECK(shmem_long_g(&constants[MANY - 1], 1 - rank) == 42);
    return finish_shmem();
}
