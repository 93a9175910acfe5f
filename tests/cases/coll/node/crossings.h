// Counts what one collective moves between a node's ranks, by the widest boundary that each transfer crosses.
#pragma once
#include "collective_trials.h"

enum { WITHIN_L3, ACROSS_L3, ACROSS_NUMA, ACROSS_SOCKET, BOUNDARIES };
enum { BARRIER = OPERATIONS };

// Summed over the ranks of a communicator.
struct crossings { unsigned long long transfers[BOUNDARIES], bytes[BOUNDARIES]; };

static MPI_T_pvar_session counting;
static MPI_T_pvar_handle transfer_counters[BOUNDARIES], byte_counters[BOUNDARIES];

static MPI_T_pvar_handle counter(const char *unit, int boundary, int variable_class) {
    const char *boundaries[] = {"within_l3", "across_l3", "across_numa", "across_socket"};
    char name[64];
    int index, count;
    MPI_T_pvar_handle handle;
    sprintf(name, "node_%s_%s", unit, boundaries[boundary]);
    OK(MPI_T_pvar_get_index(name, variable_class, &index) || MPI_T_pvar_handle_alloc(counting, index, NULL, &handle, &count));
    return handle;
}

static void start_counting(void) {
    int provided;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) || MPI_T_pvar_session_create(&counting));
    for (int boundary = 0; boundary < BOUNDARIES; boundary++) {
        transfer_counters[boundary] = counter("transfers", boundary, MPI_T_PVAR_CLASS_COUNTER);
        byte_counters[boundary] = counter("bytes", boundary, MPI_T_PVAR_CLASS_AGGREGATE);
    }
    OK(MPI_T_pvar_start(counting, MPI_T_PVAR_ALL_HANDLES));
}

static void stop_counting(void) { OK(MPI_T_pvar_session_free(&counting) || MPI_T_finalize()); }

// The first two lines of `t` must be set. The result of the call is checked too.
static struct crossings crossings_of(struct trial t) {
    struct crossings own, all;
    OK(MPI_T_pvar_reset(counting, MPI_T_PVAR_ALL_HANDLES));
    if (t.operation == BARRIER) OK(MPI_Barrier(t.comm));
    else begin(&t, t.bytes), await(&t), discard(&t);
    for (int boundary = 0; boundary < BOUNDARIES; boundary++) {
        OK(MPI_T_pvar_read(counting, transfer_counters[boundary], &own.transfers[boundary]));
        OK(MPI_T_pvar_read(counting, byte_counters[boundary], &own.bytes[boundary]));
    }
    OK(MPI_Allreduce(&own, &all, 2 * BOUNDARIES, MPI_UNSIGNED_LONG_LONG, MPI_SUM, t.comm));
    return all;
}

static struct crossings crossings_on(MPI_Comm comm, int operation, int bytes) {
    return crossings_of((struct trial){.comm = comm, .operation = operation, .bytes = bytes});
}

// `keys` has names without `ompi_comm_coll_xhc_`, each followed by its value, and then NULL.
static MPI_Info info_with(const char *const *keys) {
    MPI_Info info;
    OK(MPI_Info_create(&info));
    for (char key[64]; *keys; keys += 2) {
        sprintf(key, "ompi_comm_coll_xhc_%s", keys[0]);
        OK(MPI_Info_set(info, key, keys[1]));
    }
    return info;
}

static MPI_Comm duplicate_with(MPI_Comm comm, const char *const *keys) {
    MPI_Info info = info_with(keys);
    MPI_Comm copy;
    OK(MPI_Comm_dup_with_info(comm, info, &copy) || MPI_Info_free(&info));
    return copy;
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
