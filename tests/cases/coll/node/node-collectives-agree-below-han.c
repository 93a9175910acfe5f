// The same holds on two nodes, each with a hierarchy of its own.
// area: coll
// ranks: 7
// compile: -O2 -DBUDGET=(256<<10) -DTHINNING=5
// within: 300
// valgrind: never, it would take an hour
// flags: --mca coll_base_verbose 1 --mca coll_board_after_calls 0 --mca pretend_nodes 2 --mca pretend_topology "l3:2 core:2" --mca coll_han_segment_size 20000
// stderr: allreduce of .* 7 ranks: component han
// stderr: tutti: bcast of .* 4 ranks within a node: component xhc, algorithm pipeline
// stderr: tutti: reduce of .* 4 ranks within a node: component xhc, algorithm tree
// stderr: tutti: gather of .* 4 ranks within a node: component acoll, algorithm cico
#include "node-collectives-agree-on-one-level.c"
