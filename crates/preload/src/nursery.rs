//! Forks ranks from a program that the loader has mapped and relocated, but of which no code has run.
//!
//! Standard output is a socket to `mpiexec`. We greet it with a 0. Each request holds a rank's own variables as C
//! strings, and brings its output, its errors and perhaps its input. The answer is its pid, or minus an error number.

use core::ffi::{c_int, c_long, c_void};
use core::mem::{MaybeUninit, zeroed};
use core::ptr::null_mut;

use libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO, syscall};

use crate::variables::Variables;

const VARIABLE: &[u8] = b"TUTTI_NURSERY";
const SOCKET: c_int = STDOUT_FILENO;
const STREAMS: [c_int; 3] = [STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO];

/// What `fork` would renew in glibc's record of the thread. `fork` itself cannot give the child to our parent.
struct Thread {
    id: *mut c_int,
    robust_list: (*mut c_void, usize),
}

#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptors: [c_int; 4],
}

/// Returns in each rank, and in a process that is no nursery.
pub fn serve_if_asked(variables: &Variables) {
    if variables.get(VARIABLE).is_none_or(|value| value.is_empty()) {
        return;
    }
    variables.overwrite(VARIABLE, b"");
    // Without a greeting, `mpiexec` starts each rank by itself.
    let Some(thread) = Thread::own() else { crate::exit(0) };
    answer(0);
    let mut buffer = MaybeUninit::uninit();
    // SAFETY: all zeroes is an empty header.
    let mut rights: Rights = unsafe { zeroed() };
    while let Some((settings, streams)) = receive(&mut buffer, &mut rights) {
        match thread.fork_sibling() {
            0 if become_rank(variables, settings, streams).is_some() => return,
            0 => crate::fail("tutti: cannot give a forked rank its streams and variables\n"),
            pid => answer(pid),
        }
        streams.iter().for_each(|&fd| close(fd));
    }
    crate::exit(0)
}

fn become_rank(variables: &Variables, settings: &[u8], streams: &[c_int]) -> Option<()> {
    for (&from, to) in streams.iter().zip(STREAMS) {
        // SAFETY: the call takes no pointers.
        (unsafe { syscall(libc::SYS_dup3, from, to, 0) } >= 0).then(|| close(from))?;
    }
    settings.split(|&byte| byte == 0).filter(|setting| !setting.is_empty()).try_for_each(|setting| {
        let mut parts = setting.splitn(2, |&byte| byte == b'=');
        variables.overwrite(parts.next()?, parts.next()?)
    })
}

impl Thread {
    fn own() -> Option<Self> {
        let (mut id, mut head, mut bytes) = (null_mut::<c_int>(), null_mut(), 0);
        // SAFETY: each call writes one word to each pointer, and the first gives the address of a word of glibc's.
        let is_known = unsafe {
            syscall(libc::SYS_prctl, libc::PR_GET_TID_ADDRESS, &raw mut id, 0usize, 0usize, 0usize) == 0
                && syscall(libc::SYS_get_robust_list, 0, &raw mut head, &raw mut bytes) == 0
                && id.as_ref().is_some_and(|&id| c_long::from(id) == syscall(libc::SYS_gettid))
        };
        is_known.then_some(Self { id, robust_list: (head, bytes) })
    }

    /// Gives 0 in the new process, and minus the error number on failure.
    fn fork_sibling(&self) -> c_int {
        let flags = libc::CLONE_PARENT | libc::CLONE_CHILD_SETTID | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
        // SAFETY: there is one thread, and it holds no lock. Architectures differ in which of the last two arguments
        // is the id's address, and ignore the other.
        unsafe {
            match syscall(libc::SYS_clone, flags as usize, 0usize, 0usize, self.id, self.id) {
                0 => _ = syscall(libc::SYS_set_robust_list, self.robust_list.0, self.robust_list.1),
                -1 => return -core::mem::take(&mut *libc::__errno_location()),
                pid => return pid as c_int,
            }
        }
        0
    }
}

/// `None` once `mpiexec` wants no more.
fn receive<'a>(buffer: &'a mut MaybeUninit<[u8; 1024]>, rights: &'a mut Rights) -> Option<(&'a [u8], &'a [c_int])> {
    let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: size_of_val(buffer) };
    // SAFETY: all zeroes is an empty header. The kernel fills what the header points to, and says how far.
    unsafe {
        let mut header: libc::msghdr = zeroed();
        (header.msg_iov, header.msg_iovlen) = (&raw mut data, 1);
        (header.msg_control, header.msg_controllen) = ((&raw mut *rights).cast(), size_of::<Rights>());
        let length = syscall(libc::SYS_recvmsg, SOCKET, &raw mut header, 0);
        if length <= 0 || header.msg_controllen == 0 || header.msg_flags & (libc::MSG_TRUNC | libc::MSG_CTRUNC) != 0 {
            return None;
        }
        let count = rights.header.cmsg_len.checked_sub(size_of::<libc::cmsghdr>())? / size_of::<c_int>();
        Some((core::slice::from_raw_parts(buffer.as_ptr().cast(), length as usize), rights.descriptors.get(..count)?))
    }
}

fn answer(number: c_int) {
    // SAFETY: the kernel only reads the number. If `mpiexec` is gone, the next receive says so.
    unsafe { syscall(libc::SYS_sendto, SOCKET, &raw const number, size_of::<c_int>(), libc::MSG_NOSIGNAL, 0usize, 0) };
}

fn close(fd: c_int) {
    // SAFETY: the descriptor came with a request, and is ours.
    unsafe { syscall(libc::SYS_close, fd) };
}
