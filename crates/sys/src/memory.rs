//! Shared memory without a name in any file system, so that a killed job leaves nothing.

use std::ffi::CStr;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};

use crate::call::{checked, owned};
use crate::fault;

/// Creates `len` bytes of zeroed memory. Pages cost nothing until they are touched.
pub fn memfd(name: &CStr, len: usize) -> io::Result<OwnedFd> {
    fault::step("creating shared memory")?;
    // SAFETY: `name` is a valid C string, and the descriptor is new.
    let fd = unsafe { owned(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC)) }?;
    set_len(fd.as_fd(), len)?;
    Ok(fd)
}

/// Sets the size of a memfd.
pub fn set_len(fd: BorrowedFd<'_>, len: usize) -> io::Result<()> {
    fault::step("sizing shared memory")?;
    let len = libc::off_t::try_from(len).map_err(|_| io::Error::from(io::ErrorKind::OutOfMemory))?;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only writes to `limit`.
    let has_limit = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0;
    // Growing past the limit would raise SIGXFSZ, which kills without a word.
    if has_limit && len as libc::rlim_t > limit.rlim_cur {
        let cause = format!("{len} bytes of shared memory exceed the file size limit (ulimit -f)");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::ftruncate(fd.as_raw_fd(), len) }).map(drop)
}

/// A readable and writable mapping that other processes see too. It is unmapped when dropped.
#[derive(Debug)]
pub struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread, and gives out only raw pointers.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps the first `len` bytes of `fd`, which may be closed afterwards.
    pub fn shared(fd: BorrowedFd<'_>, len: usize) -> io::Result<Self> {
        Self::shared_part(fd, 0, len)
    }

    /// The same from `offset` on, which is a multiple of the page size.
    pub fn shared_part(fd: BorrowedFd<'_>, offset: usize, len: usize) -> io::Result<Self> {
        fault::step("mapping shared memory")?;
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_NORESERVE);
        // SAFETY: the kernel picks a free address, so no existing memory changes.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, access, flags, fd.as_raw_fd(), offset as libc::off_t) };
        match NonNull::new(start.cast()) {
            Some(mapped) if start != libc::MAP_FAILED => Ok(Self { start: mapped, len }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Private memory, except that the whole pages of each range repeat the first `period` bytes of `fd`.
    pub fn folded(
        len: usize,
        ranges: impl Iterator<Item = Range<usize>>,
        fd: BorrowedFd<'_>,
        period: usize,
    ) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let mapped = |start: *mut libc::c_void| NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the kernel picks a free address, so no existing memory changes.
        let start = mapped(unsafe { libc::mmap(ptr::null_mut(), len, access, flags, -1, 0) });
        let whole = Self { start: start.ok_or_else(io::Error::last_os_error)?, len };
        // SAFETY: `sysconf` has no requirements.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        for Range { start, end } in ranges {
            let end = if end >= len { len } else { end - end % page };
            for offset in (start.min(len).next_multiple_of(page)..end).step_by(period) {
                let (place, flags) = (whole.as_ptr().wrapping_add(offset).cast(), libc::MAP_SHARED | libc::MAP_FIXED);
                // SAFETY: the pages that are replaced are within `whole`, which nobody uses yet.
                let part = unsafe { libc::mmap(place, period.min(end - offset), access, flags, fd.as_raw_fd(), 0) };
                mapped(part).ok_or_else(io::Error::last_os_error)?;
            }
        }
        Ok(whole)
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and users of `as_ptr` may not outlive `self`.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
    }
}
