// What tests/programs/ucc_interposer.c shares with a case.
#pragma once
#include <dlfcn.h>

typedef struct {
    // How many of each are alive.
    int contexts, teams, requests;
    int posts;
    int refuses_contexts, refuses_teams, refuses_requests, fails_next_request;
} UccSpy;

// MPI must have been opened, which loads the library.
static inline UccSpy *spy(void) {
    return dlsym(dlopen("libucc.so.1", RTLD_NOW | RTLD_NOLOAD), "ucc_spy");
}
