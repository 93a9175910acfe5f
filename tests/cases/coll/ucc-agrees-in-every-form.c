// Each collective gives the right result in every form when UCC runs it, alone or as the levels of han.
// area: coll
// ranks: 3
// library: ucc
// valgrind: never, UCX is not clean under it
// flags: --mca coll_ucc_enable 1 --mca coll_base_verbose 1
// flags: --mca coll_ucc_enable 1 --mca coll_base_verbose 1 --mca pretend_nodes 2 --mca coll_han_priority 90 --mca coll_han_segment_size 30000
// stderr: allreduce of 4 bytes on . ranks( between nodes)?: component ucc
// stderr: scan of 4 bytes on 3 ranks.*: component tuned
#include "collectives-agree-in-every-form-and-algorithm.c"
