// The same holds with a rank on each core of a deep hierarchy.
// area: coll
// ranks: 16
// compile: -O2 -DBUDGET=(512<<10) -DTHINNING=7
// within: 300
// valgrind: never, it would take an hour
// flags: --mca coll_base_verbose 1 --mca coll_board_after_calls 0 --mca pretend_topology "package:2 numa:2 l3:2 core:2"
// stderr: tutti: barrier of .* 16 ranks: component xhc, algorithm tree
// stderr: tutti: bcast of .* 16 ranks: component xhc, algorithm pipeline
// stderr: tutti: reduce of .* 16 ranks: component xhc, algorithm tree
// stderr: tutti: allreduce of .* 16 ranks: component xhc, algorithm slices
// stderr: tutti: allgather of .* 16 ranks: component acoll, algorithm relay
// stderr: tutti: alltoall of .* 16 ranks: component acoll, algorithm cico
#include "node-collectives-agree-on-one-level.c"
