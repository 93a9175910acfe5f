// A destroyed team's handle does not come to mean the next team.
// area: shmem
// ranks: 2
// exit: nonzero
// stderr: PE 1 .*shmem_team_n_pes
// stderr: The team 0x\w+ does not exist
#include <shmem.h>

#include "check.h"

int main(void) {
    start_shmem(2);
    passed();
    shmem_team_t old, new;
    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &old));
    shmem_team_destroy(old);
    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &new));
    if (rank == 1) shmem_team_n_pes(old);
    shmem_barrier_all();
    fail(__LINE__, "the mistake went unnoticed");
}
