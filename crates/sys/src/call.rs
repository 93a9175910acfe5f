//! Turns what a system call returns into a `Result`.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

/// A negative result stands for the error in `errno`.
pub fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Repeats a system call for as long as signals interrupt it.
pub fn retrying<T: Default + PartialOrd>(mut call: impl FnMut() -> T) -> io::Result<T> {
    loop {
        match checked(call()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// # Safety
/// `result` is negative, or a descriptor that nothing else owns.
pub unsafe fn owned(result: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    checked(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}
