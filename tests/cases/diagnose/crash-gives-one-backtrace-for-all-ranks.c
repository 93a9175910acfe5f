// Every rank writes through a null pointer.
// area: diagnose
// ranks: 4
// simulated: 4
// flags: none
// flags: --mca pretend_nodes 3
// exit: 139
// stderr: ^mpiexec: rank \d \(\S+, pid \d+\) was killed by SIGSEGV on an access to address 0x0.*\n  at   store \(crash-\S+\.c:14\)\n  from main \(crash-\S+\.c:19\)\n(  Also crashed in the same place: .*\n)?$
#include <mpi.h>
#include "check.h"
#include "crash.h"

__attribute__((noinline)) static void store(int *volatile cell) {
    *cell = 1;
}

int main(void) {
    start_unguarded();
    store(NULL);
}
