//! Copies between one local buffer and many runs of another process's memory, in as few system calls as possible.

use std::io;

use crate::cross_memory;

/// The kernel's limit on the runs of one call.
const RUNS_PER_CALL: usize = 1024;

/// Consecutive bytes in some process. Laid out like `iovec`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub address: usize,
    pub len: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Direction {
    /// From the runs to the local buffer.
    Read,
    /// From the local buffer to the runs.
    Write,
}

/// Copies between the `runs` of process `pid` and as many consecutive bytes at `local`.
///
/// # Safety
/// `local` must be valid for the runs' total length, and that process must have offered runs that are written.
pub unsafe fn copy(direction: Direction, pid: u32, runs: &[Run], mut local: *mut u8) -> io::Result<()> {
    let call = match direction {
        Direction::Read => libc::process_vm_readv,
        Direction::Write => libc::process_vm_writev,
    };
    for batch in runs.chunks(RUNS_PER_CALL) {
        let here = libc::iovec { iov_base: local.cast(), iov_len: batch.iter().map(|run| run.len).sum() };
        // SAFETY: the caller's promise, and `Run` is laid out like `iovec`.
        let moved = unsafe { call(pid as libc::pid_t, &here, 1, batch.as_ptr().cast(), batch.len() as _, 0) };
        let mut moved = usize::try_from(moved).map_err(|_| io::Error::last_os_error())?;
        // A call stops short at 2 GiB or at a bad address. Going on run by run finishes the copy or finds the error.
        for run in batch {
            let done = moved.min(run.len);
            let (there, here, rest) = (run.address + done, local.wrapping_add(done), run.len - done);
            // SAFETY: the caller's promise.
            unsafe {
                match direction {
                    _ if rest == 0 => {}
                    Direction::Read => cross_memory::read(pid, there, here, rest)?,
                    Direction::Write => cross_memory::write(pid, there, here, rest)?,
                }
            }
            moved -= done;
            local = local.wrapping_add(run.len);
        }
    }
    Ok(())
}

/// Like [`copy`], for runs in this process.
///
/// # Safety
/// The runs, and `local` for their total length, must be valid.
pub unsafe fn copy_here(direction: Direction, runs: &[Run], mut local: *mut u8) {
    for run in runs {
        // SAFETY: the caller's promise.
        unsafe {
            match direction {
                Direction::Read => local.copy_from(run.address as *const u8, run.len),
                Direction::Write => local.copy_to(run.address as *mut u8, run.len),
            }
            local = local.add(run.len);
        }
    }
}
