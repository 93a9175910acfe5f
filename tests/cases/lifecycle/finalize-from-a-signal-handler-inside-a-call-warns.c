// A signal handler that interrupts an MPI call and finalizes gets a warning, and the interrupted call goes on.
// area: lifecycle
// ranks: 1
// within: 30
// valgrind: never, it writes to a protected page on purpose
// stderr: warning: MPI_Finalize failed with MPI_ERR_OTHER\n  Another MPI call is in progress
// beyond the standard
#include <mpi.h>
#include "check.h"
#include <sys/mman.h>

static int *page;
static volatile sig_atomic_t interruptions;

static void finalize_and_allow(int number) {
    (void)number;
    OK(MPI_Finalize());
    OK(mprotect(page, sizeof *page, PROT_READ | PROT_WRITE));
    interruptions++;
}

int main(void) {
    start(1);
    // A protected buffer raises the signal at a known moment: in the middle of the receive.
    page = mmap(NULL, sizeof *page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    signal(SIGSEGV, finalize_and_allow);
    int value = 7;
    OK(MPI_Sendrecv(&value, 1, MPI_INT, 0, 0, page, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(interruptions == 1 && *page == value);
    return finish();
}
