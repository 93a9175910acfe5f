// Globals keep their values through shmem_init, an untouched array costs no memory, and a child gets its own copy.
// area: shmem
// ranks: 3
// flags: none
// flags: --mca pretend_nodes 2
// valgrind: never, it measures the resident memory
#include <shmem.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include "types.h"

long initialised = 7;
static const long constant = 9;
static char huge[1 << 30];

static void fork_leaves_the_parent_alone(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        int has_copy = initialised == 7 && huge[1 << 29] == 5;
        initialised = huge[1 << 29] = 0;
        exit(!has_copy);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0 && system("exit 0") == 0);
    CHECK(initialised == 7 && huge[1 << 29] == 5);
}

int main(void) {
    long on_stack;
    struct rusage usage;
    huge[1 << 29] = 5;
    start_shmem(3);
    CHECK(shmem_g(&initialised, NEXT) == 7 && shmem_g(&huge[1 << 29], NEXT) == 5 && shmem_g(&constant, NEXT) == 9);
    CHECK(shmem_addr_accessible(huge, NEXT) && !shmem_addr_accessible(&on_stack, NEXT));
    CHECK(shmem_pe_accessible(NEXT) && !shmem_pe_accessible(size) && !shmem_pe_accessible(-1));
    CHECK(shmem_ptr(&initialised, rank) == &initialised && !shmem_ptr(&on_stack, NEXT));
    fork_leaves_the_parent_alone();

    shmem_p(&huge[sizeof huge - 1], (char)(rank + 1), NEXT);
    shmem_barrier_all();
    CHECK(huge[sizeof huge - 1] == PREVIOUS + 1);
    char *direct = shmem_ptr(&huge[sizeof huge - 1], NEXT);
    int is_near = shmem_team_translate_pe(SHMEM_TEAM_WORLD, NEXT, SHMEM_TEAM_SHARED) >= 0;
    CHECK(is_near ? direct && *direct == rank + 1 : !direct);
    shmem_finalize();

    fork_leaves_the_parent_alone();
    OK(getrusage(RUSAGE_SELF, &usage));
    CHECK(usage.ru_maxrss < 200 << 10);
    return passed();
}
