//! Copies straight between the memory of two processes. Containers and ptrace policies may forbid it.

use std::io;

type Call = unsafe extern "C" fn(
    libc::pid_t,
    *const libc::iovec,
    libc::c_ulong,
    *const libc::iovec,
    libc::c_ulong,
    libc::c_ulong,
) -> isize;

/// Copies `len` bytes from `remote` in process `pid` to `local`.
///
/// # Safety
/// `local` must be writable for `len` bytes.
pub unsafe fn read(pid: u32, remote: usize, local: *mut u8, len: usize) -> io::Result<()> {
    // SAFETY: the caller's promise.
    unsafe { copy(libc::process_vm_readv, pid, remote, local, len) }
}

/// Copies `len` bytes from `local` to `remote` in process `pid`.
///
/// # Safety
/// That process must have offered the range to be written.
pub unsafe fn write(pid: u32, remote: usize, local: *const u8, len: usize) -> io::Result<()> {
    // SAFETY: the caller's promise; `local` is only read.
    unsafe { copy(libc::process_vm_writev, pid, remote, local.cast_mut(), len) }
}

unsafe fn copy(call: Call, pid: u32, remote: usize, local: *mut u8, len: usize) -> io::Result<()> {
    crate::fault::step("copying across processes")?;
    let mut done = 0;
    // One call moves at most 2 GiB.
    while done < len {
        let here = libc::iovec { iov_base: local.wrapping_add(done).cast(), iov_len: len - done };
        let there = libc::iovec { iov_base: (remote + done) as *mut _, iov_len: len - done };
        // SAFETY: the caller vouches for the range that is written; the kernel checks the other.
        match unsafe { call(pid as libc::pid_t, &here, 1, &there, 1, 0) } {
            ..0 => return Err(io::Error::last_os_error()),
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            moved => done += moved as usize,
        }
    }
    Ok(())
}
