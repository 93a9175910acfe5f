//! Starts a program without copying the parent's memory.
//!
//! `std::process::Command` falls back to `fork` once the child needs an affinity or a limit of its own.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, mem, ptr};

use super::{FileLimit, Pid};
use crate::call::checked;

/// How to start one program. It begins with no signal blocked and with `SIGPIPE` at its default.
pub struct Spawn<'a> {
    /// A path. A file that the kernel does not know how to run is given to `/bin/sh`.
    pub program: &'a CStr,
    pub arguments: &'a [&'a CStr],
    pub environment: &'a [&'a CStr],
    pub directory: Option<&'a CStr>,
    /// Standard input, output and error. `None` shares the parent's.
    pub stdio: [Option<BorrowedFd<'a>>; 3],
    /// A further descriptor that the program gets, under the same number.
    pub inherited: Option<BorrowedFd<'a>>,
    pub cpus: Option<&'a [u32]>,
    /// The child gets the original limit back.
    pub file_limit: FileLimit,
    /// It gets a session of its own, which no key that is typed reaches.
    pub leaves_terminal: bool,
}

/// The step that failed, as a verb that takes the program as its object, and why.
#[derive(Debug)]
pub struct SpawnError {
    pub step: &'static str,
    pub cause: io::Error,
}

/// What the child needs, all of it made beforehand: it shares our memory, so it must not allocate.
struct Prepared<'a> {
    spawn: &'a Spawn<'a>,
    /// The shell, the program, then the arguments after the first.
    shell_arguments: Vec<*const c_char>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    cpu_mask: Option<Vec<u64>>,
    failure: Option<SpawnError>,
}

const CHILD_STACK_BYTES: usize = 64 << 10;

impl Spawn<'_> {
    /// Returns once the program is running. After an error a child may be left to reap.
    pub fn start(&self) -> Result<Pid, SpawnError> {
        let for_shell = [c"/bin/sh", self.program].into_iter().chain(self.arguments.iter().copied().skip(1));
        let mut prepared = Prepared {
            spawn: self,
            shell_arguments: pointers(for_shell),
            arguments: pointers(self.arguments.iter().copied()),
            environment: pointers(self.environment.iter().copied()),
            cpu_mask: self.cpus.map(crate::topology::mask_of),
            failure: None,
        };
        let mut stack = Vec::<u128>::with_capacity(CHILD_STACK_BYTES / size_of::<u128>());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: this thread is suspended until the child has run `execve` or ended, so the child alone uses
        // `prepared` and the stack.
        let pid = checked(unsafe { libc::clone(run_child, top.cast(), flags, (&raw mut prepared).cast()) });
        match prepared.failure {
            Some(failure) => Err(failure),
            None => pid.map_err(|cause| SpawnError { step: "create a process for", cause }),
        }
    }
}

fn pointers<'a>(strings: impl Iterator<Item = &'a CStr>) -> Vec<*const c_char> {
    strings.map(CStr::as_ptr).chain([ptr::null()]).collect()
}

extern "C" fn run_child(prepared: *mut c_void) -> c_int {
    // SAFETY: `start` passes its `Prepared`, and does not run meanwhile.
    let prepared = unsafe { &mut *prepared.cast::<Prepared<'_>>() };
    let step = prepared.execute();
    prepared.failure = Some(SpawnError { step, cause: io::Error::last_os_error() });
    127
}

impl Prepared<'_> {
    /// Returns only on failure, with the step that failed.
    fn execute(&self) -> &'static str {
        let Spawn { program, directory, stdio, inherited, file_limit, .. } = self.spawn;
        // SAFETY: these are plain system calls on strings and arrays that are valid and properly ended.
        unsafe {
            if let Some(mask) = &self.cpu_mask
                && libc::sched_setaffinity(0, size_of_val(mask.as_slice()), mask.as_ptr().cast()) != 0
            {
                return "bind";
            }
            if directory.is_some_and(|directory| libc::chdir(directory.as_ptr()) != 0) {
                return "enter the working directory of";
            }
            if (0..).zip(stdio).any(|(to, from)| from.is_some_and(|from| libc::dup2(from.as_raw_fd(), to) < 0)) {
                return "redirect the output of";
            }
            if inherited.is_some_and(|fd| libc::fcntl(fd.as_raw_fd(), libc::F_SETFD, 0) < 0) {
                return "pass a descriptor to";
            }
            let limit = libc::rlimit { rlim_cur: file_limit.original, rlim_max: file_limit.raised };
            if file_limit.original != file_limit.raised {
                libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
            }
            if self.spawn.leaves_terminal {
                libc::setsid();
            }
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
            libc::execve(program.as_ptr(), self.arguments.as_ptr(), self.environment.as_ptr());
            if *libc::__errno_location() == libc::ENOEXEC && !is_elf(program) {
                libc::execve(self.shell_arguments[0], self.shell_arguments.as_ptr(), self.environment.as_ptr());
            }
        }
        "run"
    }
}

/// A binary for another machine must be refused, not read as a script. Leaves `errno` alone on success.
fn is_elf(program: &CStr) -> bool {
    let mut magic = [0u8; 4];
    // SAFETY: `program` is a valid C string and `magic` has room. The descriptor closes when the child runs or ends.
    unsafe { libc::read(libc::open(program.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC), magic.as_mut_ptr().cast(), 4) };
    magic == *b"\x7fELF"
}
