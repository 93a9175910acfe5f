//! What `fork` does to a rank: the parent goes on as before, and the child is out of MPI.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tutti_sys::lock::Guard;

use crate::process;

/// Crash handlers fork to run a debugger, and may have interrupted the very thread that holds the lock.
const PATIENCE: Duration = Duration::from_secs(1);

static FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Without a destructor, so that it still works in exit handlers.
    static HELD: Cell<Option<ManuallyDrop<Guard<'static>>>> = const { Cell::new(None) };
}

/// Whether this process is the child of a rank. It shares the rank's rings, so it must never touch them.
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// Call it once.
pub(super) fn watch() {
    // SAFETY: the handlers touch only statics and the lock, and the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// The child may still look handles up, so it must not get tables that another thread is halfway through changing.
extern "C" fn before() {
    HELD.set(process::lock().lock_within(PATIENCE).map(ManuallyDrop::new));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

unsafe extern "C" fn in_child() {
    FORKED.store(true, Relaxed);
    HELD.set(None);
    // SAFETY: a child starts with one thread.
    unsafe { process::disown() };
}
