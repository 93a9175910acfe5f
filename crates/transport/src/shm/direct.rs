//! Copies that the kernel makes between the private memory of two ranks.
//!
//! A receiver may *invite* the sender to write a part while it reads the rest. Whichever of the two takes the invitation
//! first copies that part, so a sender that is busy holds up nobody, and writes nothing late.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use tutti_sys::cross_memory;

use super::Shm;

impl Shm {
    /// Copies straight from the memory of a peer that has sent something. Returns false if the kernel refuses.
    ///
    /// # Safety
    /// `local` must be writable for `len` bytes.
    pub unsafe fn copy_from(&mut self, peer: u32, remote: usize, local: *mut u8, len: usize) -> bool {
        // SAFETY: the caller's promise.
        self.can_reach(peer) && unsafe { cross_memory::read(self.pid_of(peer), remote, local, len) }.is_ok()
    }

    /// The same the other way.
    ///
    /// # Safety
    /// `local` must be readable for `len` bytes, and the peer must be waiting for them.
    pub unsafe fn write_to(&mut self, peer: u32, remote: usize, local: *const u8, len: usize) -> bool {
        // SAFETY: the caller's promise.
        self.can_reach(peer) && unsafe { cross_memory::write(self.pid_of(peer), remote, local, len) }.is_ok()
    }

    /// Whether the kernel lets this rank at the memory of a peer that has sent something.
    pub fn can_reach(&mut self, peer: u32) -> bool {
        let is_reachable = self.outlets[peer].is_reachable.unwrap_or_else(|| self.finds_signature(peer));
        *self.outlets[peer].is_reachable.insert(is_reachable)
    }

    /// `ticket` is not 0, and is new. A rank has one invitation at a time.
    pub fn invite(&self, ticket: u64) {
        self.segment.desk(self.seat).sharing.invitation.store(ticket, SeqCst);
    }

    /// Returns false if the peer has taken it.
    pub fn take_invitation_back(&self) -> bool {
        self.segment.desk(self.seat).sharing.invitation.swap(0, SeqCst) != 0
    }

    /// Copies to a peer whose invitation still stands. Returns `None` if it does not, or else whether the copy was made.
    ///
    /// # Safety
    /// The invitation must be for this range, and `local` readable for `len` bytes.
    pub unsafe fn copy_to(
        &mut self,
        peer: u32,
        ticket: u64,
        local: *const u8,
        remote: usize,
        len: usize,
    ) -> Option<bool> {
        self.can_reach(peer).then_some(())?;
        let (own, theirs) = (&self.segment.desk(self.seat).sharing, &self.outlets[peer].desk().sharing);
        own.writing.store(ticket, SeqCst);
        let taken = theirs.invitation.compare_exchange(ticket, 0, SeqCst, SeqCst).ok();
        // SAFETY: the caller's promise.
        let is_copied = taken.map(|_| unsafe { cross_memory::write(self.pid_of(peer), remote, local, len) }.is_ok());
        own.writing.store(0, SeqCst);
        is_copied
    }

    /// Waits until a peer that has taken an invitation writes no more, or has died.
    pub fn await_writer(&self, peer: u32, ticket: u64) {
        while self.outlets[peer].desk().sharing.writing.load(SeqCst) == ticket && self.finds_signature(peer) {
            std::thread::yield_now();
        }
    }

    fn pid_of(&self, peer: u32) -> u32 {
        self.outlets[peer].desk().pid.load(Relaxed)
    }

    /// In another pid namespace, the peer's pid may be a stranger's.
    #[cold]
    fn finds_signature(&self, peer: u32) -> bool {
        let (pid, address) = (self.pid_of(peer), self.outlets[peer].desk().signature_address.load(Relaxed));
        let mut signature = 0u64;
        // SAFETY: the length is that of `signature`.
        let read = unsafe { cross_memory::read(pid, address, (&raw mut signature).cast(), 8) };
        read.is_ok() && signature == signature_of(peer, pid)
    }
}

pub(super) fn signature_of(rank: u32, pid: u32) -> u64 {
    !(u64::from(rank) << 32 | u64::from(pid))
}
