//! System calls on files, and their errors in MPI's terms.

use std::io;
use std::path::Path;

use crate::error::{Class, Error, Result};
use crate::process::Process;

/// Runs `work` without the lock. `action` goes on from "Cannot".
pub(super) fn call<T>(process: &Process, action: &str, path: &Path, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
    let done = tutti_sys::fault::step("a system call on a file").and_then(|()| process.unlocked(work));
    done.map_err(|cause| Error::new(class_of(&cause), format!("Cannot {action} {path:?}: {cause}.")))
}

/// Room for `len` bytes, which are not initialised.
pub(super) fn room(len: usize, purpose: &str) -> Result<Vec<u8>> {
    let mut room = Vec::new();
    match room.try_reserve_exact(len) {
        Ok(()) => Ok(room),
        Err(_) => Err(Error::new(Class::NoMem, format!("Cannot allocate {len} bytes for {purpose}."))),
    }
}

fn class_of(cause: &io::Error) -> Class {
    match cause.raw_os_error().unwrap_or(0) {
        libc::ENOENT => Class::NoSuchFile,
        libc::EEXIST => Class::FileExists,
        libc::EACCES | libc::EPERM => Class::Access,
        libc::EROFS => Class::ReadOnly,
        libc::ENOSPC | libc::EFBIG => Class::NoSpace,
        libc::EDQUOT => Class::Quota,
        libc::ENAMETOOLONG | libc::ENOTDIR | libc::EISDIR | libc::ELOOP => Class::BadFile,
        libc::ETXTBSY | libc::EBUSY => Class::FileInUse,
        libc::ENOMEM => Class::NoMem,
        libc::EFAULT => Class::Buffer,
        _ => Class::Io,
    }
}
