// Two PEs wait in collectives of different teams. The report has OpenSHMEM's names for the calls and the teams.
// area: shmem
// ranks: 2
// flags: none
// flags: --mca osc message
// exit: nonzero
// stderr: deadlock: 
// stderr: shmem_barrier_all.*SHMEM_TEAM_WORLD
// stderr: shmem_int_sum_reduce on the team \(start 1, stride -1, size 2\), which \w+ 0 has not entered
#include <shmem.h>

#include "check.h"

int main(void) {
    static int value;
    shmem_team_t reversed;
    start_shmem(2);
    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, -1, 2, NULL, 0, &reversed));
    passed();
    if (rank == 0) shmem_barrier_all();
    else shmem_int_sum_reduce(reversed, &value, &value, 1);
    fail(__LINE__, "the call returned");
}
