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
        static WATCH: Once = Once::new();
        // SAFETY: the handler only closes descriptors, and the library is never unloaded.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_marked)) });
        let unforked = Self(fd.into());
        let (word, bit) = unforked.place();
        WORDS_IN_USE.fetch_max(word + 1, Relaxed);
        MARKED.get(word).map(|word| word.fetch_or(bit, Relaxed));
        unforked
    }

    fn place(&self) -> (usize, u64) {
        (self.0.as_raw_fd() as usize / 64, 1 << (self.0.as_raw_fd() % 64))
    }
}

impl AsFd for Unforked {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Drop for Unforked {
    fn drop(&mut self) {
        let (word, bit) = self.place();
        MARKED.get(word).map(|word| word.fetch_and(!bit, Relaxed));
    }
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
