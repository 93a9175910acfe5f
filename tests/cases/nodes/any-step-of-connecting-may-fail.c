// Whichever step of listening or dialling fails, the job goes on or ends with an error that names it.
// area: nodes
// ranks: 2
// flags: --mca pretend_nodes 2
// faults: starting a thread; dialling another node; finishing sends
#include <mpi.h>
#include "check.h"

int main(void) {
    start(2);
    exercise(WORLD);
    return finish();
}
