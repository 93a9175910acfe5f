//! The C library's buffered streams, which hold what the user's program has printed.

use std::{mem, ptr};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> libc::size_t;
}

/// Makes `stdout` pass on each line at once if it is a pipe, as it would to a terminal.
pub fn flush_piped_output_by_line() {
    // SAFETY: `status` is plain data that `fstat` fills, and the C library's standard streams are never freed.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        let is_pipe = libc::fstat(1, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFIFO;
        // A buffer of one byte means that the program has turned buffering off.
        if is_pipe && __fbufsize(stdout) != 1 {
            libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
            libc::fflush(stdout);
        }
    }
}

pub fn flush_output() {
    // SAFETY: the C library's standard streams are never freed.
    unsafe {
        libc::fflush(stdout);
        libc::fflush(stderr);
    }
}

/// Flushes every stream. This blocks while another thread is reading from one.
pub fn flush_all() {
    // SAFETY: null means all streams.
    unsafe { libc::fflush(ptr::null_mut()) };
}
