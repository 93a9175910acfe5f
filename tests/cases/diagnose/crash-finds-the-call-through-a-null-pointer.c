// There is no code at the faulting address, so the backtrace starts at the call.
// area: diagnose
// ranks: 1
// exit: 139
// stderr: was killed by SIGSEGV on an access to address 0x0.*\n  at   main \(crash-\S+\.c:14\)
#include <mpi.h>
#include "check.h"
#include "crash.h"

static void (*volatile callback)(void);

int main(void) {
    start_unguarded();
    callback();
    return finish();
}
