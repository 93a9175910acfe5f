// Handlers, ignored signals and a signal stack from before MPI_Init are still there after it.
// area: diagnose
// ranks: 1
#include <mpi.h>
#include "check.h"

static char own_stack[1 << 16];

int main(void) {
    stack_t stack = {.ss_sp = own_stack, .ss_size = sizeof own_stack};
    OK(sigaltstack(&stack, NULL));
    signal(SIGSEGV, SIG_DFL);
    signal(SIGFPE, SIG_IGN);
    OK(MPI_Init(NULL, NULL));
    CHECK(signal(SIGSEGV, SIG_DFL) != SIG_DFL);
    CHECK(signal(SIGFPE, SIG_DFL) == SIG_IGN);
    CHECK(signal(SIGBUS, SIG_DFL) == report_crash);
    OK(sigaltstack(NULL, &stack));
    CHECK(stack.ss_sp == own_stack);
    join(WORLD, 1);
    return finish();
}
