// area: ucx
// ranks: singleton 2
// env: TUTTI_PML=ucx
#include <mpi.h>
#include "ucx.h"

int main(void) {
    start(0);
    exercise(WORLD);
    CHECK(!has_loaded_ucx());
    return finish();
}
