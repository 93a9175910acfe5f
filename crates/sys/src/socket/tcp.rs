//! TCP sockets, none of which ever waits.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, mem, ptr};

use crate::call::{checked, owned};
use crate::process::raise_file_limit;

/// How long a host may leave everything unanswered before it counts as gone.
const SILENCE: Duration = Duration::from_secs(KEEPALIVE_IDLE as u64 + (KEEPALIVE_GAP * KEEPALIVE_PROBES) as u64);
const KEEPALIVE_IDLE: i32 = 10;
const KEEPALIVE_GAP: i32 = 5;
const KEEPALIVE_PROBES: i32 = 5;
/// From Linux 6.15 on.
const TCP_RTO_MAX_MS: i32 = 44;
const MANY_DESCRIPTORS: i32 = 512;

/// The unspecified IPv6 address takes IPv4 connections too.
pub fn listen(at: SocketAddr) -> io::Result<TcpListener> {
    let socket = new_socket(at.ip())?;
    if at.is_ipv6() {
        set(socket.as_fd(), libc::IPPROTO_IPV6, libc::IPV6_V6ONLY, 0)?;
    }
    if at.port() != 0 {
        // The last job's connections may linger on it.
        set(socket.as_fd(), libc::SOL_SOCKET, libc::SO_REUSEADDR, 1)?;
    }
    call_with_address(libc::bind, socket.as_fd(), at)?;
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::listen(socket.as_raw_fd(), i32::MAX) })?;
    Ok(socket.into())
}

/// Returns `None` when nobody is waiting. The listener must not block.
pub fn accept(listener: impl AsFd) -> io::Result<Option<OwnedFd>> {
    let (listener, flags) = (listener.as_fd().as_raw_fd(), libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
    loop {
        // SAFETY: null asks for no address, and the descriptor that the call returns is new.
        match unsafe { owned(libc::accept4(listener, ptr::null_mut(), ptr::null_mut(), flags)) } {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            result => return result.inspect(leave_descriptors).map(Some),
        }
    }
}

/// Starts to connect. The socket gets room for writing once that has succeeded or failed.
pub fn dial(to: SocketAddr) -> io::Result<TcpStream> {
    let socket = new_socket(to.ip())?;
    match call_with_address(libc::connect, socket.as_fd(), to) {
        Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
        _ => Ok(socket.into()),
    }
}

/// Sends small writes at once, and fails an idle connection whose other host has gone.
///
/// `TCP_USER_TIMEOUT` would do the same for a busy one, but also when a healthy peer merely does not read. Ask
/// [`is_unanswered`] instead.
pub fn tune(socket: impl AsFd) {
    for (level, name, value) in [
        (libc::IPPROTO_TCP, libc::TCP_NODELAY, 1),
        (libc::IPPROTO_TCP, libc::TCP_KEEPIDLE, KEEPALIVE_IDLE),
        (libc::IPPROTO_TCP, libc::TCP_KEEPINTVL, KEEPALIVE_GAP),
        (libc::IPPROTO_TCP, libc::TCP_KEEPCNT, KEEPALIVE_PROBES),
        (libc::IPPROTO_TCP, TCP_RTO_MAX_MS, KEEPALIVE_GAP * 1000),
        (libc::SOL_SOCKET, libc::SO_KEEPALIVE, 1),
    ] {
        // The connection works without any of them.
        let _ = set(socket.as_fd(), level, name, value);
    }
}

/// Whether the other host's kernel has long ignored retransmissions, or probes of its window.
pub fn is_unanswered(socket: impl AsFd) -> bool {
    // SAFETY: the structure holds only numbers.
    let info = unsafe { get::<libc::tcp_info>(socket.as_fd(), libc::IPPROTO_TCP, libc::TCP_INFO) };
    info.is_ok_and(|info| {
        info.tcpi_retransmits.max(info.tcpi_probes) >= 3
            && Duration::from_millis(info.tcpi_last_ack_recv.into()) >= SILENCE
    })
}

/// Whether the other host's kernel has all that was written, so that no reset can discard it.
pub fn is_acknowledged(socket: impl AsFd) -> bool {
    let mut queued = 0i32;
    // SAFETY: the request writes one int.
    unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), libc::TIOCOUTQ, &mut queued) };
    queued == 0
}

/// Sends the acknowledgement that the kernel would hold back for up to 40 ms.
pub fn acknowledge(socket: impl AsFd) {
    // Then it only comes later.
    let _ = set(socket.as_fd(), libc::IPPROTO_TCP, libc::TCP_QUICKACK, 1);
}

fn new_socket(ip: IpAddr) -> io::Result<OwnedFd> {
    let family = if ip.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    // SAFETY: the descriptor is new.
    unsafe { owned(libc::socket(family, libc::SOCK_STREAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK, 0)) }
        .inspect(leave_descriptors)
}

/// A rank may have thousands of peers, and the usual soft limit is 1024 files.
fn leave_descriptors(newest: &OwnedFd) {
    if newest.as_raw_fd() >= MANY_DESCRIPTORS {
        // Running out is reported when it happens.
        let _ = raise_file_limit();
    }
}

fn call_with_address(
    call: unsafe extern "C" fn(i32, *const libc::sockaddr, libc::socklen_t) -> i32,
    socket: BorrowedFd<'_>,
    address: SocketAddr,
) -> io::Result<()> {
    let (fd, port) = (socket.as_raw_fd(), address.port().to_be());
    let v4 = |ip: Ipv4Addr| libc::sockaddr_in {
        sin_family: libc::AF_INET as _,
        sin_port: port,
        sin_addr: libc::in_addr { s_addr: ip.to_bits().to_be() },
        sin_zero: [0; 8],
    };
    let v6 = |s6_addr| libc::sockaddr_in6 {
        sin6_family: libc::AF_INET6 as _,
        sin6_port: port,
        sin6_flowinfo: 0,
        sin6_addr: libc::in6_addr { s6_addr },
        sin6_scope_id: 0,
    };
    // SAFETY: each address outlives the call, and has the length given.
    let result = unsafe {
        match address.ip() {
            IpAddr::V4(ip) => call(fd, ptr::from_ref(&v4(ip)).cast(), size_of::<libc::sockaddr_in>() as _),
            IpAddr::V6(ip) => call(fd, ptr::from_ref(&v6(ip.octets())).cast(), size_of::<libc::sockaddr_in6>() as _),
        }
    };
    checked(result).map(drop)
}

fn set(socket: BorrowedFd<'_>, level: i32, name: i32, value: i32) -> io::Result<()> {
    // SAFETY: the call reads one int.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, (&raw const value).cast(), 4) }).map(drop)
}

/// # Safety
/// Any bytes must be a valid `T`.
pub(super) unsafe fn get<T>(socket: BorrowedFd<'_>, level: i32, name: i32) -> io::Result<T> {
    // SAFETY: the caller's promise, and the call writes no more than `len` bytes.
    unsafe {
        let (mut value, mut len) = (mem::zeroed::<T>(), size_of::<T>() as libc::socklen_t);
        checked(libc::getsockopt(socket.as_raw_fd(), level, name, (&raw mut value).cast(), &mut len)).map(|_| value)
    }
}
