// Across nodes, han is the default, and gives the right result in every form, in one segment and in many.
// area: coll
// ranks: 5
// flags: --mca coll_base_verbose 1 --mca pretend_nodes 2
// flags: --mca coll_base_verbose 1 --mca pretend_nodes 3 --mca pretend_nodes_cyclic 1 --mca coll_han_segment_size 20000
// stderr: allreduce of 4 bytes on 5 ranks: component han, algorithm two_level
// stderr: allreduce of 4 bytes on . ranks between nodes: component tuned
#include "collectives-agree-in-every-form-and-algorithm.c"
