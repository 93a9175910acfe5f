// Teams use UCC when it is on, and those that the program leaves end before it does.
// area: shmem
// ranks: 3
// library: ucc
// flags: --mca coll_base_verbose 1 --mca coll_ucc_enable 1 --mca coll_ucc_priority 100
// stderr: allreduce of 64 bytes on 3 ranks: component ucc
#include "collectives-agree-on-teams-and-active-sets.c"
