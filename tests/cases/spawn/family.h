// Shared by the cases that spawn themselves. A child's first argument says what it is to do.
#pragma once
#include "check.h"

#define SELF MPI_COMM_SELF

static inline int is_role(int argc, char **argv, const char *role) { return argc > 1 && strcmp(argv[1], role) == 0; }

static inline MPI_Comm spawn(const char *program, const char *role, int ranks, MPI_Comm comm) {
    MPI_Comm children;
    char *arguments[] = {(char *)role, NULL};
    OK(MPI_Comm_spawn(program, arguments, ranks, MPI_INFO_NULL, 0, comm, &children, MPI_ERRCODES_IGNORE));
    return children;
}

static inline MPI_Comm parent(void) {
    MPI_Comm comm;
    OK(MPI_Comm_get_parent(&comm));
    return comm;
}

static inline MPI_Info info_of(const char *key, const char *value) {
    MPI_Info info;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, key, value));
    return info;
}

static inline int attribute(int key) {
    int *value, is_set;
    OK(MPI_Comm_get_attr(WORLD, key, &value, &is_set));
    CHECK(is_set);
    return *value;
}

// Merges, checks the size and some collectives, and disconnects.
static inline void meet(MPI_Comm other, int high, int ranks) {
    MPI_Comm merged;
    int merged_size;
    OK(MPI_Intercomm_merge(other, high, &merged));
    OK(MPI_Comm_size(merged, &merged_size));
    CHECK(merged_size == ranks);
    exercise(merged);
    OK(MPI_Comm_disconnect(&merged));
    OK(MPI_Comm_disconnect(&other));
}
