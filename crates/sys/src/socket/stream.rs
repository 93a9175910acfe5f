//! Reads and writes on stream sockets that never wait and never raise a signal.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use crate::call::retrying;

/// Writes as much of `head` and then `body` as there is room for.
///
/// # Safety
/// `body` must be readable for `len` bytes.
pub unsafe fn write(socket: impl AsFd, head: &[u8], body: *const u8, len: usize) -> io::Result<usize> {
    let (fd, flags) = (socket.as_fd().as_raw_fd(), libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT);
    if len == 0 {
        // SAFETY: `head` is a slice.
        return nothing_if_blocked(retrying(|| unsafe { libc::send(fd, head.as_ptr().cast(), head.len(), flags) }));
    }
    let part = |start: *const u8, iov_len| libc::iovec { iov_base: start.cast_mut().cast(), iov_len };
    let mut parts = [part(head.as_ptr(), head.len()), part(body, len)];
    let mut message = super::message_header(&mut parts[0]);
    (message.msg_iov, message.msg_iovlen) = (parts.as_mut_ptr(), 2);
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

/// The free part of the send buffer. The kernel's own overhead counts against it, so somewhat less can be written.
pub fn room(socket: impl AsFd) -> io::Result<usize> {
    const SO_MEMINFO: i32 = 55;
    // SAFETY: the array holds only numbers.
    let [_, _, in_flight, capacity, _, queued] =
        unsafe { super::tcp::get::<[u32; 6]>(socket.as_fd(), libc::SOL_SOCKET, SO_MEMINFO) }?;
    Ok(capacity.saturating_sub(in_flight.max(queued)) as usize)
}

/// Whether a good part of the send buffer is free, or the connection has failed. A "no" lets TCP grow the buffer.
pub fn is_writable(socket: impl AsFd) -> bool {
    super::poller::poll_one(socket.as_fd(), libc::POLLOUT, 0) != 0
}

fn nothing_if_blocked(result: io::Result<isize>) -> io::Result<usize> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
        result => result.map(|len| len as usize),
    }
}
