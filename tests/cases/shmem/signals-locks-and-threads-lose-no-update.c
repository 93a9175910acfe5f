// Data arrives before its signal, locks exclude, atomics of many threads add up, and targets need make no call.
// area: shmem
// ranks: 4
// flags: none
// flags: --mca pretend_nodes 2
// stderr: ^$
#include <shmem.h>
#include "contention.h"

int main(void) {
    return contend();
}
