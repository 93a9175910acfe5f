//! Copies that the kernel makes from another rank's private memory.

use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::cross_memory;

use super::Shm;

impl Shm {
    /// Copies straight from the memory of a peer that has sent something. Returns false if the kernel refuses.
    ///
    /// # Safety
    /// `local` must be writable for `len` bytes.
    pub unsafe fn copy_from(&mut self, peer: u32, remote: usize, local: *mut u8, len: usize) -> bool {
        let outlet = &mut self.outlets[peer];
        let (pid, signature_address) = (outlet.desk().pid.load(Relaxed), outlet.desk().signature_address.load(Relaxed));
        // In another pid namespace, the peer's pid may be a stranger's.
        let is_readable = *outlet.is_readable.get_or_insert_with(|| {
            let mut signature = 0u64;
            // SAFETY: the length is that of `signature`.
            let read = unsafe { cross_memory::read(pid, signature_address, (&raw mut signature).cast(), 8) };
            read.is_ok() && signature == signature_of(peer, pid)
        });
        // SAFETY: the caller's promise.
        is_readable && unsafe { cross_memory::read(pid, remote, local, len) }.is_ok()
    }
}

pub(super) fn signature_of(rank: u32, pid: u32) -> u64 {
    !(u64::from(rank) << 32 | u64::from(pid))
}

impl Shm {
    /// Copies straight into the memory of a peer that has sent something. Returns false if the kernel refuses.
    ///
    /// # Safety
    /// `local` must be readable for `len` bytes, and the peer must be waiting for them.
    pub unsafe fn write_to(&mut self, peer: u32, remote: usize, local: *const u8, len: usize) -> bool {
        let pid = self.outlets[peer].desk().pid.load(Relaxed);
        // SAFETY: the caller's promise. Reading nothing only checks that the pid is the peer's.
        unsafe {
            self.copy_from(peer, remote, local.cast_mut(), 0) && cross_memory::write(pid, remote, local, len).is_ok()
        }
    }
}
