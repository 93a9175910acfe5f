//! File systems on which each node caches a file by itself, as NFS does, and sees the others' writes only on request.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

use super::{Disk, Extent};
use crate::call::retrying;

/// The magic numbers of NFS, SMB in its two forms, FUSE and 9P.
const CACHED_APART: [u32; 5] = [0x6969, 0xff53_4d42, 0xfe53_4d42, 0x6573_5546, 0x0102_1997];

impl Disk {
    /// Says that processes on other nodes have the file open too. `is_nfs` overrules what the kernel says.
    pub fn share_across_nodes(&mut self, is_nfs: bool) {
        self.is_local = false;
        self.is_cached_apart = is_nfs || super::file_system(&self.file).is_some_and(|it| CACHED_APART.contains(&it));
    }

    /// Makes this node's writes visible to a node that refreshes afterwards.
    pub fn publish(&self) -> io::Result<()> {
        if self.is_cached_apart { self.sync() } else { Ok(()) }
    }

    /// Forgets what this node knows of the file.
    pub fn refresh(&self) {
        if self.is_cached_apart {
            self.refresh_size();
            // SAFETY: the call touches no memory, and drops only pages that are stored.
            unsafe { libc::posix_fadvise(self.file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
        }
    }

    pub(super) fn refresh_size(&self) {
        if self.is_cached_apart {
            let (mut facts, flags) =
                (MaybeUninit::<libc::statx>::uninit(), libc::AT_EMPTY_PATH | libc::AT_STATX_FORCE_SYNC);
            let (file, wanted) = (self.file.as_raw_fd(), libc::STATX_SIZE | libc::STATX_MTIME);
            // SAFETY: the call writes `facts` alone. If it fails, so does the access that follows.
            unsafe { libc::syscall(libc::SYS_statx, file, c"".as_ptr(), flags, wanted, facts.as_mut_ptr()) };
        }
    }

    /// Runs `write` so that no other byte is stored. Linux's NFS client would send whole cached pages, and with them
    /// stale copies of other nodes' bytes, unless part of the file is locked.
    pub(super) fn write_apart(&self, span: Extent, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if self.lock(span, libc::F_WRLCK).is_err() {
            // Nor does it extend a write to a page that it has not cached.
            self.refresh();
            return write().and_then(|()| self.publish());
        }
        write().and(self.lock(span, libc::F_UNLCK))
    }

    fn lock(&self, Extent { offset, len }: Extent, kind: i32) -> io::Result<()> {
        let (l_type, l_whence) = (kind as _, libc::SEEK_SET as _);
        let range = libc::flock { l_type, l_whence, l_start: offset as _, l_len: len as _, l_pid: 0 };
        // SAFETY: the call only reads `range`.
        retrying(|| unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLKW, &range) }).map(drop)
    }
}
