// coll_base_verbose shows the algorithm that runs, which a parameter can force.
// area: coll
// ranks: 3
// flags: --mca coll_base_verbose 1 --mca coll_allreduce_algorithm rabenseifner
// stderr: allreduce of 4 bytes on 3 ranks.*component tuned, algorithm rabenseifner
#include <mpi.h>
#include "check.h"

int main(void) {
    start(3);
    exercise(WORLD);
    return finish();
}
