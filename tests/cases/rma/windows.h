// Runs a check on every kind of window, and on each way of reaching a target's memory.
#pragma once
#include <dirent.h>
#include <mpi.h>
#include "check.h"

typedef struct {
    MPI_Comm comm;
    MPI_Win handle;
    int flavor;
    void *base;         // this rank's part, zeroed
    MPI_Aint start[16]; // the displacement of each rank's first byte; the unit is one byte
} Window;

static inline int entries_in(const char *path) {
    DIR *folder = opendir(path);
    int count = -2;
    CHECK(folder != NULL);
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static inline Window open_window(MPI_Comm comm, int flavor, MPI_Aint bytes) {
    Window window = {.comm = comm, .flavor = flavor};
    MPI_Aint start = 0;
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        OK(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &window.base, &window.handle));
    } else if (flavor == MPI_WIN_FLAVOR_SHARED) {
        OK(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &window.base, &window.handle));
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        window.base = malloc(bytes);
        OK(MPI_Win_create(window.base, bytes, 1, MPI_INFO_NULL, comm, &window.handle));
    } else {
        window.base = malloc(bytes);
        OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window.handle));
        OK(MPI_Win_attach(window.handle, window.base, bytes));
        OK(MPI_Get_address(window.base, &start));
    }
    memset(window.base, 0, bytes);
    OK(MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN));
    OK(MPI_Allgather(&start, 1, MPI_AINT, window.start, 1, MPI_AINT, comm));
    return window;
}

static inline void close_window(Window *window) {
    OK(MPI_Win_free(&window->handle));
    if (window->flavor == MPI_WIN_FLAVOR_CREATE || window->flavor == MPI_WIN_FLAVOR_DYNAMIC) free(window->base);
}

static inline int spans_nodes(void) { return getenv("TUTTI_MCA_pretend_nodes") || getenv("TUTTI_SIM_CLUSTER"); }

// Whether some targets get operations as messages, and so carry them out after the call has returned.
static inline int uses_messages(Window *window) {
    return window->flavor != MPI_WIN_FLAVOR_SHARED && (getenv("TUTTI_MCA_window_transport") || spans_nodes());
}

// Parameters are read anew for each session, so the second one has to use the service thread.
static inline int on_every_window(int ranks, MPI_Aint bytes, void (*check)(Window *)) {
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED};
    for (int served = 0; served < 2; served++) {
        MPI_Session session;
        setenv("TUTTI_SHM_SINGLE_COPY", served ? "false" : "true", 1);
        MPI_Comm comm = open_session(&session, "windows", ranks);
        for (int i = 0; i < (served ? 2 : 4); i++) {
            if (flavors[i] == MPI_WIN_FLAVOR_SHARED && spans_nodes()) continue;
            Window window = open_window(comm, flavors[i], bytes);
            CHECK(!served || entries_in("/proc/self/task") > 1);
            check(&window);
            close_window(&window);
        }
        OK(MPI_Comm_free(&comm));
        OK(MPI_Session_finalize(&session));
    }
    return passed();
}
