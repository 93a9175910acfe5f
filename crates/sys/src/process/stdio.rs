//! The C library's buffered streams, which hold what the user's program has printed.

use std::ffi::c_int;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::{mem, ptr};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> libc::size_t;
}

/// Makes `stdout` pass on each line at once if it is a pipe, as it would to a terminal.
pub fn flush_piped_output_by_line() {
    // SAFETY: the C library's standard streams are never freed.
    unsafe {
        // A buffer of one byte means that the program has turned buffering off.
        if is_pipe(libc::STDOUT_FILENO) && __fbufsize(stdout) != 1 {
            libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
            libc::fflush(stdout);
        }
    }
}

/// Writes the library's own words to standard error, in one piece. If nobody reads it, they are dropped.
pub fn write_error(text: &str) {
    // Not through `io::stderr`, whose lock a forked child may inherit from a thread that did not come along.
    // SAFETY: the file is never dropped, so the descriptor stays the program's.
    let mut file = mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDERR_FILENO) });
    without_sigpipe(|| drop(file.write_all(text.as_bytes())));
}

pub fn flush_output() {
    // SAFETY: the C library's standard streams are never freed.
    without_sigpipe(|| unsafe {
        libc::fflush(stdout);
        libc::fflush(stderr);
    });
}

/// Flushes every stream. This blocks while another thread is reading from one.
pub fn flush_all() {
    // SAFETY: null means all streams.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// Whether standard output or error is a pipe that holds bytes which its reader has yet to take.
pub fn has_unread_output() -> bool {
    [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().any(|fd| {
        let mut unread: c_int = 0;
        // SAFETY: the request writes one int.
        is_pipe(fd) && unsafe { libc::ioctl(fd, libc::FIONREAD, &mut unread) } == 0 && unread != 0
    })
}

fn is_pipe(fd: c_int) -> bool {
    // SAFETY: `status` is plain data that `fstat` fills.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        libc::fstat(fd, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFIFO
    }
}

/// A write to a launcher that is gone must not kill the rank. How the program treats the signal is left as it was.
fn without_sigpipe(write: impl FnOnce()) {
    // SAFETY: the sets are plain data that outlive the calls, and the mask is this thread's own.
    unsafe {
        let [mut sigpipe, mut before, mut pending]: [libc::sigset_t; 3] = mem::zeroed();
        libc::sigaddset(&mut sigpipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &sigpipe, &mut before);
        libc::sigpending(&mut pending);
        write();
        if libc::sigismember(&pending, libc::SIGPIPE) == 0 {
            libc::sigtimedwait(&sigpipe, ptr::null_mut(), &mem::zeroed());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
}
