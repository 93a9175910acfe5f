// Across nodes, collectives go through han and give the same results.
// area: shmem
// ranks: 5
// flags: --mca coll_base_verbose 1 --mca pretend_nodes 2
// flags: --mca coll_base_verbose 1 --mca pretend_nodes 3 --mca pretend_nodes_cyclic 1
// stderr: allreduce of 8 bytes on 5 ranks: component han
#include "collectives-agree-on-teams-and-active-sets.c"
