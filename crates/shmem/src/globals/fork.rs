//! Gives a forked child private memory where its parent has shared, so that it cannot change the parent's variables.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::MutexGuard;

use super::{Backed, Shared, pages, shared};

/// The variables as they were just before the fork. Afterwards the parent goes on changing them.
struct Snapshot {
    shared: MutexGuard<'static, Shared>,
    copies: Vec<Option<*mut libc::c_void>>,
}

thread_local! {
    /// Without a destructor, so that it still works in exit handlers.
    static TAKEN: Cell<Option<ManuallyDrop<Snapshot>>> = const { Cell::new(None) };
}

/// The program's own handlers lock and unlock its variables. Only those registered before them run inside them.
#[used]
#[unsafe(link_section = ".init_array")]
pub(super) static WATCH: extern "C" fn() = {
    extern "C" fn watch() {
        // SAFETY: the handlers are removed if the library is unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
    watch
};

extern "C" fn before() {
    if super::has_shared() {
        let shared = shared();
        let copies = shared.globals.iter().map(copy_of).collect();
        TAKEN.set(Some(ManuallyDrop::new(Snapshot { shared, copies })));
    }
}

fn copy_of(backed: &Backed) -> Option<*mut libc::c_void> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the kernel picks a free address, and the copy has the length of the pages.
    unsafe {
        let copy = libc::mmap(ptr::null_mut(), backed.pages.len(), backed.protection, flags, -1, 0);
        (copy != libc::MAP_FAILED).then(|| pages::copy(&backed.filled(), backed.pages.start, copy.cast()))?;
        Some(copy)
    }
}

extern "C" fn in_parent() {
    let Some(Snapshot { shared, copies }) = TAKEN.take().map(ManuallyDrop::into_inner) else { return };
    for (backed, copy) in shared.globals.iter().zip(copies) {
        // SAFETY: only the child needs the copy.
        copy.inspect(|&copy| _ = unsafe { libc::munmap(copy, backed.pages.len()) });
    }
}

extern "C" fn in_child() {
    let Some(Snapshot { mut shared, copies }) = TAKEN.take().map(ManuallyDrop::into_inner) else { return };
    for (backed, copy) in shared.globals.iter().zip(copies) {
        let (len, flags) = (backed.pages.len(), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: the copy has the contents of the pages that it replaces.
        let moved = copy.map(|copy| unsafe { libc::mremap(copy, len, len, flags, backed.pages.start) });
        if moved.is_none_or(|moved| moved == libc::MAP_FAILED) {
            copy_on_write(backed);
        }
    }
    // A heap is too large to copy at each fork.
    shared.arena.iter().for_each(copy_on_write);
    *shared = Shared::default();
    crate::life::disown();
}

/// The child's writes are its own, but it sees the parent's on pages that it has not written.
fn copy_on_write(backed: &Backed) {
    let Some(file) = backed.file.descriptor() else { return };
    let (Backed { pages, protection, offset, .. }, flags) =
        (backed, libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE);
    // SAFETY: the new mapping has the contents of the old.
    unsafe { libc::mmap(pages.start as _, pages.len(), *protection, flags, file.as_raw_fd(), *offset as _) };
}
