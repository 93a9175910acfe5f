// The same across nodes, where SHMEM_TEAM_SHARED is a part of the job.
// area: shmem
// ranks: 5
// flags: --mca pretend_nodes 2 --mca pretend_nodes_cyclic 1
#include "teams-split-translate-and-own-contexts.c"
