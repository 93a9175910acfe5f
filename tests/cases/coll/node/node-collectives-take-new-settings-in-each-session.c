// With xhc forced as in Open MPI, a session may follow another after string parameters have changed, and uses those.
// area: coll
// ranks: 2 4
// flags: --mca coll basic,libnbc,xhc --mca coll_xhc_priority 100 --mca coll_base_verbose 1 --mca shm_single_copy 0
// stderr: (?s)(allreduce of 4 bytes on . ranks: component xhc.*){4}
#include <mpi.h>
#include "check.h"
#include "crossings.h"

enum { BYTES = 64 << 10 };

static void set(const char *name, const char *value) {
    int index, count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index) || MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    OK(MPI_T_cvar_write(handle, value) || MPI_T_cvar_handle_free(&handle));
}

static unsigned long long pieces_across_sockets(const char *topology, const char *hierarchy, const char *chunk_size) {
    MPI_Session session;
    set("pretend_topology", topology), set("coll_xhc_hierarchy", hierarchy), set("coll_xhc_chunk_size", chunk_size);
    MPI_Comm comm = open_session(&session, "settings", 0);
    prepare_trials();
    exercise(comm);
    struct crossings crossings = crossings_on(comm, BCAST, BYTES);
    end_trials();
    OK(MPI_Comm_free(&comm) || MPI_Session_finalize(&session));
    return crossings.transfers[ACROSS_SOCKET];
}

int main(void) {
    start_counting();
    CHECK(pieces_across_sockets("package:1 core:4", "l3,numa,socket", "16KiB") == 0);
    const char *two_sockets = size == 2 ? "package:2 core:1" : "package:2 core:2";
    CHECK(pieces_across_sockets(two_sockets, "numa,socket", "16KiB") == 4);
    CHECK(pieces_across_sockets(two_sockets, "flat", "8KiB") == 8u * size / 2);
    CHECK(pieces_across_sockets(two_sockets, "socket", "2KiB") == 32);
    stop_counting();
    return passed();
}
