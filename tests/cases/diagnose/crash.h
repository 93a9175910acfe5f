// For cases about crash reports, which must not have check.h's handlers. Include it after "check.h".
#pragma once

static inline void start_unguarded(void) {
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (int i = 0; i < 5; i++) signal(fatal[i], SIG_DFL);
    OK(MPI_Init(NULL, NULL));
    OK(MPI_Comm_rank(WORLD, &rank));
    OK(MPI_Comm_size(WORLD, &size));
    passed();
    OK(MPI_Barrier(WORLD));
}
