//! Starting, watching and ending processes.

mod exit;
mod signal;
mod spawn;
mod status;
pub mod stdio;
mod tree;

use std::ffi::{CStr, CString};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use exit::{at_exit, at_exit_with_status, die_within, exit_now, fail_at_exit};
pub use signal::{Signal, Signals, is_ignored, send_signal, signal_name};
pub use spawn::{Spawn, SpawnError};
pub use status::Status;
pub use tree::{Reaped, adopt_orphans, descendants, descendants_but, reap};

use crate::call::{checked, owned};

pub type Pid = libc::pid_t;

pub fn id() -> Pid {
    std::process::id() as Pid
}

/// Returns the child's id in the parent, and `None` in the child.
///
/// # Safety
/// The process must have only one thread.
pub unsafe fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with one thread, the child inherits no lock that is held.
    checked(unsafe { libc::fork() }).map(|pid| (pid != 0).then_some(pid))
}

/// A descriptor that becomes readable when the process, which need not be a child, has ended.
pub fn watch(pid: Pid) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new.
    unsafe { owned(libc::syscall(libc::SYS_pidfd_open, pid, 0) as RawFd) }
}

/// Sets the name that `ps` shows and `killall` matches.
pub fn set_name(name: &CStr) {
    // SAFETY: `name` is a valid C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// Lets the descendants of `ancestor` copy from and to our memory where Yama would forbid it.
pub fn allow_access_from(ancestor: Pid) {
    // SAFETY: the call takes no pointers. It fails, harmlessly, on kernels without Yama.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, ancestor as libc::c_ulong, 0, 0, 0) };
}

pub fn is_executable(path: &Path) -> bool {
    // SAFETY: `path` is a valid C string.
    CString::new(path.as_os_str().as_bytes()).is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::X_OK) } == 0)
}

/// Whether the program gains privileges of its own when it runs.
pub fn has_capabilities(path: &Path) -> bool {
    // SAFETY: both are valid C strings, and with no room the call only gives the size.
    let size = |path: CString| unsafe {
        libc::getxattr(path.as_ptr(), c"security.capability".as_ptr(), std::ptr::null_mut(), 0)
    };
    CString::new(path.as_os_str().as_bytes()).is_ok_and(|path| size(path) > 0)
}

/// How many processes and threads this user may have. Root is exempt.
pub fn user_process_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls only write to `limit`.
    unsafe { libc::getuid() != 0 && libc::getrlimit(libc::RLIMIT_NPROC, &mut limit) == 0 }.then_some(limit.rlim_cur)
}

/// The limit on open files before and after it was raised.
#[derive(Clone, Copy, Debug)]
pub struct FileLimit {
    pub original: u64,
    pub raised: u64,
}

/// Raises the limit on open files as far as is allowed.
pub fn raise_file_limit() -> io::Result<FileLimit> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls only access the limits that they are given.
    unsafe {
        checked(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit))?;
        let is_raised = libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit }) == 0;
        Ok(FileLimit { original: limit.rlim_cur, raised: if is_raised { limit.rlim_max } else { limit.rlim_cur } })
    }
}

/// The command's process gets `SIGTERM` when the thread that starts it ends.
pub fn end_with_parent(command: &mut std::process::Command) -> &mut std::process::Command {
    use std::os::unix::process::CommandExt;
    // SAFETY: the one system call is safe after a fork, and touches no memory.
    unsafe { command.pre_exec(|| checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM)).map(drop)) }
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call may write all but the last byte, which ends the string.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// A number that other processes cannot foresee.
pub fn random() -> u64 {
    RandomState::new().hash_one(id())
}
