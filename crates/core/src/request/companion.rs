//! Work that a language binding ties to a request, such as copying an array section to and from a contiguous buffer.

use super::{COMPLETED, Stage};
use crate::handle::RequestHandle;
use crate::process::Process;

/// Lives as long as its request. Its methods run under the lock, so they must not call MPI.
pub trait Companion {
    /// A persistent request is about to start.
    fn before_start(&mut self);
    /// The operation has ended, and the program is about to learn that.
    fn after_completion(&mut self);
}

impl Process {
    /// For a collective's request that has just been made. A null handle, from a call that failed, drops `companion`.
    pub fn accompany_request(&self, handle: RequestHandle, mut companion: Box<dyn Companion>) {
        if handle == COMPLETED || self.requests.with(handle, |entry| entry.stage == Stage::Done).unwrap_or(false) {
            return companion.after_completion();
        }
        let _ = self.requests.with_mut(handle, |entry| {
            entry.is_plain = false;
            entry.companion = Some(Box::new(companion));
        });
    }

    #[inline]
    pub(super) fn tell_companion(&self, handle: RequestHandle, event: fn(&mut (dyn Companion + 'static))) {
        let _ =
            self.requests.with_mut(handle, |entry| entry.companion.as_mut().map(|companion| event(&mut ***companion)));
    }
}
