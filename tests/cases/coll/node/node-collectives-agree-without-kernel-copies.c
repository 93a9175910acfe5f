// The same holds where the kernel may not copy between ranks, and where there is no shared memory for long data either.
// area: coll
// ranks: 2
// compile: -O2 -DTHINNING=5
// within: 300
// valgrind: never, it would take an hour
// flags: --mca coll_base_verbose 1 --mca coll_xhc_priority 100 --mca coll_acoll_priority 100 --mca shm_single_copy 0
// flags: --mca coll_base_verbose 1 --mca coll_board_after_calls 0 --mca coll_stage_limit 0 --mca shm_single_copy 0
// stderr: tutti: allreduce of .* 2 ranks: component xhc, algorithm flat
// stderr: tutti: alltoall of .* 2 ranks: component acoll, algorithm cico
#include "node-collectives-agree-on-one-level.c"
