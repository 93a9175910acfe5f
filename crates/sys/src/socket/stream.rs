//! Reads and writes on stream sockets that never wait and never raise a signal.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use crate::process::retrying;

/// Writes as much of `head` and then `body` as there is room for.
///
/// # Safety
/// `body` must be readable for `len` bytes.
pub unsafe fn write(socket: impl AsFd, head: &[u8], body: *const u8, len: usize) -> io::Result<usize> {
    let part = |start: *const u8, iov_len| libc::iovec { iov_base: start.cast_mut().cast(), iov_len };
    let mut parts = [part(head.as_ptr(), head.len()), part(body, len)];
    let mut message = super::message_header(&mut parts[0]);
    (message.msg_iov, message.msg_iovlen) = (parts.as_mut_ptr(), 2);
    let (fd, flags) = (socket.as_fd().as_raw_fd(), libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT);
    // SAFETY: the caller vouches for the body, and the rest outlives the call.
    nothing_if_blocked(retrying(|| unsafe { libc::sendmsg(fd, &message, flags) }))
}

/// Reads what has arrived, which may be nothing. The end of the stream is an error.
///
/// # Safety
/// `room` must be writable for `len` bytes, which must not be zero.
pub unsafe fn read(socket: impl AsFd, room: *mut u8, len: usize) -> io::Result<usize> {
    // SAFETY: the caller's promise.
    match retrying(|| unsafe { libc::recv(socket.as_fd().as_raw_fd(), room.cast(), len, libc::MSG_DONTWAIT) }) {
        Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
        result => nothing_if_blocked(result),
    }
}

fn nothing_if_blocked(result: io::Result<isize>) -> io::Result<usize> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
        result => result.map(|len| len as usize),
    }
}
