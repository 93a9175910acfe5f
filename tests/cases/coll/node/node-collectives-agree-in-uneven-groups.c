// The same holds where groups differ in size or interleave, and where small chunks make pipelines long.
// area: coll
// ranks: 7
// compile: -O2 -DBUDGET=(256<<10) -DTHINNING=5
// within: 300
// valgrind: never, it would take an hour
// flags: --mca coll_base_verbose 1 --mca coll_board_after_calls 0 --mca pretend_topology "package:2 numa:2 l3:1 core:3" --mca coll_xhc_chunk_size 1000,4KiB,600 --mca coll_xhc_cico_max 0 --mca coll_acoll_chunk_size 1000 --mca coll_acoll_cico_max 100
// flags: --mca coll_base_verbose 1 --mca coll_board_after_calls 0 --mca coll_xhc_hierarchy [0,3]+[1,4,6],[0,2,3] --mca coll_acoll_hierarchy [0,3]+[1,4,6],[0,2,3] --mca shm_single_copy 0
// stderr: tutti: barrier of .* 7 ranks: component xhc, algorithm tree
// stderr: tutti: allreduce of .* 7 ranks: component xhc, algorithm slices
// stderr: tutti: allgather of .* 7 ranks: component acoll, algorithm relay
#include "node-collectives-agree-on-one-level.c"
