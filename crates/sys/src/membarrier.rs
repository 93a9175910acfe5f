//! Fences that a slow path runs on behalf of other threads, so that their fast path needs none.

use libc::c_int;

const QUERY: c_int = 0;
const GLOBAL_EXPEDITED: c_int = 1 << 1;
const REGISTER_GLOBAL_EXPEDITED: c_int = 1 << 2;
const PRIVATE_EXPEDITED: c_int = 1 << 3;
const REGISTER_PRIVATE_EXPEDITED: c_int = 1 << 4;

fn membarrier(command: c_int) -> libc::c_long {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
}

/// Whether [`fence_threads`] can work here. Containers and old kernels may forbid it.
pub fn can_fence_threads() -> bool {
    let commands = membarrier(QUERY);
    commands > 0 && commands & libc::c_long::from(PRIVATE_EXPEDITED) != 0
}

/// Runs a full fence on every thread of this process. Returns whether it did.
pub fn fence_threads() -> bool {
    membarrier(REGISTER_PRIVATE_EXPEDITED) == 0 && membarrier(PRIVATE_EXPEDITED) == 0
}

/// Lets other processes' [`fence_processes`] reach this one. Returns whether it will.
pub fn accept_process_fences() -> bool {
    membarrier(REGISTER_GLOBAL_EXPEDITED) == 0
}

/// Runs a full fence on every thread of every process that accepts it. Returns whether it did.
pub fn fence_processes() -> bool {
    membarrier(GLOBAL_EXPEDITED) == 0
}
