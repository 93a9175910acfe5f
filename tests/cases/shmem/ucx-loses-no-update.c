// On UCX too, data arrives before its signal, and atomics from the target's node agree with those from others.
// area: shmem
// needs: libucp.so.0:libucx0
// env: UCX_TLS=tcp UCX_NET_DEVICES=lo
// ranks: 4
// flags: --mca pretend_nodes 2 --mca pml ucx
// stderr: ^$
#include <shmem.h>
#include "contention.h"

int main(void) {
    return contend();
}
