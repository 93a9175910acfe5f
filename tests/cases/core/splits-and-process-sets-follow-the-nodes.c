// Splits by hardware never join two nodes, and the clock is global only on one.
// area: core
// ranks: 5
// flags: -x NODES=00000
// flags: -x NODES=00011 --mca pretend_nodes 2
// flags: -x NODES=01201 --mca pretend_nodes 3 --mca pretend_nodes_cyclic 1 --check
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include "check.h"

static int node_of(int other) { return getenv("NODES")[other]; }

// Checks that `part` has the ranks of this node in order, and frees it.
static void check_is_this_node(MPI_Comm part) {
    int part_size, members[5], found = 0;
    CHECK(part != MPI_COMM_NULL);
    exercise(part);
    OK(MPI_Comm_size(part, &part_size));
    OK(MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, part));
    for (int other = 0; other < size; other++)
        if (node_of(other) == node_of(rank)) CHECK(found < part_size && members[found++] == other);
    CHECK(found == part_size);
    OK(MPI_Comm_free(&part));
}

static MPI_Comm split(MPI_Comm comm, int type, const char *key, const char *value) {
    MPI_Comm part;
    MPI_Info info;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, key, value));
    OK(MPI_Comm_split_type(comm, type, 0, info, &part));
    OK(MPI_Info_free(&info));
    return part;
}

static void check_process_sets(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all = open_session(&session, "all", 5), part;
    OK(MPI_Group_from_session_pset(session, "mpix://SHARED", &group));
    OK(MPI_Comm_create_from_group(group, "node", MPI_INFO_NULL, MPI_ERRORS_RETURN, &part));
    check_is_this_node(part);
    check_is_this_node(split(all, MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpix://SHARED"));
    int comparison;
    part = split(all, MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://WORLD");
    OK(MPI_Comm_compare(part, all, &comparison));
    CHECK(comparison == MPI_CONGRUENT);
    OK(MPI_Group_free(&group));
    OK(MPI_Comm_free(&part));
    OK(MPI_Comm_free(&all));
    OK(MPI_Session_finalize(&session));
}

int main(void) {
    start(5);
    int is_one_node = strcmp(getenv("NODES"), "00000") == 0, cpu = sched_getcpu(), *is_global, found;
    OK(MPI_Comm_get_attr(WORLD, MPI_WTIME_IS_GLOBAL, &is_global, &found));
    CHECK(found && *is_global == is_one_node);

    // Every node has a CPU of this number.
    cpu_set_t mask;
    OK(MPI_Bcast(&cpu, 1, MPI_INT, 0, WORLD));
    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    OK(sched_setaffinity(0, sizeof mask, &mask));
    const char *key = "mpi_hw_resource_type";
    check_is_this_node(split(WORLD, MPI_COMM_TYPE_SHARED, "none", "none"));
    check_is_this_node(split(WORLD, MPI_COMM_TYPE_HW_GUIDED, key, "hwloc://Core"));
    check_is_this_node(split(WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, key, "mpi_shared_memory"));
    MPI_Comm unguided = split(WORLD, MPI_COMM_TYPE_HW_UNGUIDED, "none", "none");
    if (is_one_node) {
        CHECK(unguided == MPI_COMM_NULL);
    } else {
        MPI_Info hints;
        char level[32];
        OK(MPI_Comm_get_info(unguided, &hints));
        OK(MPI_Info_get_string(hints, key, (int[]){sizeof level}, level, &found));
        CHECK(found && strcmp(level, "hwloc://Machine") == 0);
        OK(MPI_Info_free(&hints));
        check_is_this_node(unguided);
    }
    check_process_sets();
    return finish();
}
