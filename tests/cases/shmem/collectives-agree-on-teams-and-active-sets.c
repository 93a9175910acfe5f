// Every collective gives the right result on predefined, reversed and sparse teams, and on active sets.
// area: shmem
// ranks: 1 2 5
// flags: none
// flags: --mca osc message
#include "collectives.h"

int main(void) {
    start_shmem(0);
    Party party = new_party();
    shmem_team_t reversed, evens;
    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, size - 1, -1, size, NULL, 0, &reversed));
    OK(shmem_team_split_strided(reversed, 0, 2, (size + 1) / 2, NULL, 0, &evens));
    shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, reversed, evens};
    for (int i = 0; i < 4; i++) check_team(party, teams[i]);
    check_set(party, 0, 0, size);
    check_set(party, 0, 1, (size + 1) / 2);
    check_set(party, 1, 0, size - 1);
    return finish_shmem();
}
