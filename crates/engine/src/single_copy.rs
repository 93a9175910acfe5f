//! Copies that the kernel makes to and from the private memory of another rank of the node, for collectives.

use crate::{Engine, Peer};

impl Engine {
    /// Whether a collective may have the kernel copy, in either direction. The kernel may still refuse.
    pub fn allows_single_copy(&self) -> bool {
        let limits = &self.state().limits;
        limits.single_copy && limits.lets_peers_write
    }

    /// Reads `len` bytes at `remote` in a peer that has attached to the node. Returns false if that is not possible.
    ///
    /// # Safety
    /// `local` must be writable for `len` bytes.
    pub unsafe fn copy_from_peer(&self, peer: Peer, remote: usize, local: *mut u8, len: usize) -> bool {
        let mut state = self.state();
        // SAFETY: the caller's promise.
        state.limits.single_copy && state.is_near(peer) && unsafe { state.shm.copy_from(peer.0, remote, local, len) }
    }

    /// As `copy_from_peer`, the other way.
    ///
    /// # Safety
    /// `local` must be readable for `len` bytes. The peer must have offered the range, and keep it until this returns.
    pub unsafe fn copy_to_peer(&self, peer: Peer, remote: usize, local: *const u8, len: usize) -> bool {
        let mut state = self.state();
        // SAFETY: the caller's promise.
        state.limits.single_copy && state.is_near(peer) && unsafe { state.shm.write_to(peer.0, remote, local, len) }
    }
}
