//! Descriptors that a forked child does not keep, so that a connection ends with the process that uses it.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// A bit for each descriptor up to the kernel's usual limit. A child may inherit a held lock, so there is none.
static MARKED: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; _];
static WORDS_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// A forked child must neither use nor drop it.
#[derive(Debug)]
pub struct Unforked(OwnedFd);

impl Unforked {
    pub fn new(fd: impl Into<OwnedFd>) -> Self {
        let fd = fd.into();
        mark(fd.as_fd());
        Self(fd)
    }
}

/// The same for a descriptor that stays open until the process ends.
pub fn close_in_children(fd: BorrowedFd<'static>) {
    mark(fd);
}

impl AsFd for Unforked {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Drop for Unforked {
    fn drop(&mut self) {
        let (word, bit) = place_of(self.as_fd());
        MARKED.get(word).map(|word| word.fetch_and(!bit, Relaxed));
    }
}

fn mark(fd: BorrowedFd<'_>) {
    static WATCH: Once = Once::new();
    // SAFETY: the handler only closes descriptors, and the library is never unloaded.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_marked)) });
    let (word, bit) = place_of(fd);
    WORDS_IN_USE.fetch_max(word + 1, Relaxed);
    MARKED.get(word).map(|word| word.fetch_or(bit, Relaxed));
}

fn place_of(fd: BorrowedFd<'_>) -> (usize, u64) {
    (fd.as_raw_fd() as usize / 64, 1 << (fd.as_raw_fd() % 64))
}

extern "C" fn close_marked() {
    for (first, word) in (0..).step_by(64).zip(&MARKED).take(WORDS_IN_USE.load(Relaxed)) {
        let bits = word.swap(0, Relaxed);
        for bit in (0..64).filter(|bit| bits >> bit & 1 != 0) {
            // SAFETY: the child leaves the descriptor's owner alone.
            unsafe { libc::close(first + bit) };
        }
    }
}
