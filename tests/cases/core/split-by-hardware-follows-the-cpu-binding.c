// Ranks that bind themselves to the same CPU end up together, whether the split is guided or not.
// area: core
// ranks: 4
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include "check.h"

// The size of this rank's part, or 0 if it has none.
static int split(int type, MPI_Info info) {
    MPI_Comm part;
    int part_size;
    OK(MPI_Comm_split_type(WORLD, type, 0, info, &part));
    if (part == MPI_COMM_NULL) return 0;
    exercise(part);
    OK(MPI_Comm_size(part, &part_size));
    OK(MPI_Comm_free(&part));
    return part_size;
}

int main(void) {
    start(4);
    cpu_set_t mask;
    int cpu = -1, cpus[4], sharers = 0, found;
    OK(sched_getaffinity(0, sizeof mask, &mask));
    for (int left = rank % 2 % CPU_COUNT(&mask); left >= 0;) left -= CPU_ISSET(++cpu, &mask) != 0;
    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    OK(sched_setaffinity(0, sizeof mask, &mask));
    OK(MPI_Allgather(&cpu, 1, MPI_INT, cpus, 1, MPI_INT, WORLD));
    for (int other = 0; other < 4; other++) sharers += cpus[other] == cpu;

    MPI_Info info;
    OK(MPI_Info_create(&info));
    CHECK(split(rank ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, MPI_INFO_NULL) == (rank ? 3 : 0));
    CHECK(split(MPI_COMM_TYPE_HW_GUIDED, info) == 0);
    int unguided = split(MPI_COMM_TYPE_HW_UNGUIDED, info);
    OK(MPI_Info_get_string(info, "mpi_hw_resource_type", (int[]){0}, NULL, &found));
    CHECK(sharers == 4 ? unguided == 0 : unguided >= sharers && unguided < 4);
    CHECK(found == (unguided > 0) && split(MPI_COMM_TYPE_HW_GUIDED, info) == unguided);
    OK(MPI_Info_set(info, "mpi_hw_resource_type", "hwloc://PU"));
    CHECK(split(MPI_COMM_TYPE_HW_GUIDED, info) == sharers);
    OK(MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory"));
    CHECK(split(MPI_COMM_TYPE_RESOURCE_GUIDED, info) == 4);
    return finish();
}
