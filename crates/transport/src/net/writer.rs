//! The sending half of a connection.

use std::os::fd::OwnedFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tutti_sys::socket::stream;

pub struct Socket {
    pub fd: OwnedFd,
    /// The end of a frame that the kernel had no room for. The watcher sends it if nobody else does.
    unsent: Mutex<Unsent>,
}

#[derive(Default)]
struct Unsent {
    bytes: Vec<u8>,
    done: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    Whole,
    /// The rest has been set aside.
    Partly,
    Refused,
}

impl Socket {
    pub fn new(fd: OwnedFd) -> Self {
        Self { fd, unsent: Mutex::default() }
    }

    /// A broken connection swallows everything: its reading half reports the loss.
    ///
    /// # Safety
    /// `payload` must be readable for `len` bytes.
    pub unsafe fn send(&self, head: &[u8], payload: *const u8, len: usize) -> Sent {
        let mut unsent = self.unsent();
        if !self.send_rest(&mut unsent) {
            return Sent::Refused;
        }
        // SAFETY: the caller's promise.
        let written = unsafe { stream::write(&self.fd, head, payload, len) }.unwrap_or(head.len() + len);
        if written == head.len() + len {
            return Sent::Whole;
        }
        unsent.bytes.extend(head.get(written..).unwrap_or_default());
        let (skipped, kept) = (written.saturating_sub(head.len()), unsent.bytes.len());
        unsent.bytes.reserve(len - skipped);
        // SAFETY: the caller vouches for the payload, and the room has just been reserved.
        unsafe {
            unsent.bytes.as_mut_ptr().add(kept).copy_from_nonoverlapping(payload.add(skipped), len - skipped);
            unsent.bytes.set_len(kept + len - skipped);
        }
        Sent::Partly
    }

    /// Returns whether nothing is left to send.
    pub fn flush(&self) -> bool {
        self.send_rest(&mut self.unsent())
    }

    fn send_rest(&self, unsent: &mut Unsent) -> bool {
        let rest = &unsent.bytes[unsent.done..];
        if !rest.is_empty() {
            // SAFETY: `rest` is a slice.
            unsent.done += unsafe { stream::write(&self.fd, &[], rest.as_ptr(), rest.len()) }.unwrap_or(rest.len());
        }
        if unsent.done == unsent.bytes.len() {
            unsent.bytes.clear();
            unsent.done = 0;
        }
        unsent.bytes.is_empty()
    }

    fn unsent(&self) -> MutexGuard<'_, Unsent> {
        self.unsent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
