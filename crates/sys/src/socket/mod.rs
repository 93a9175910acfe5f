//! Local sockets that carry whole messages and descriptors. Their names are abstract, so they leave no file.

mod poller;
pub mod stream;
pub mod tcp;
mod timer;
mod unforked;

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::{io, mem, ptr};

pub use poller::{Interest, Poller, is_readable, set_nonblocking, wait_until_readable, wait_until_writable};
pub use timer::Timer;
pub use unforked::{Unforked, close_in_children};

use crate::call::{checked, owned, retrying};
use crate::fault;
use crate::process::Pid;

/// The longest message, in bytes.
pub const LONGEST_MESSAGE: usize = 16 << 10;
const MOST_DESCRIPTORS: usize = 8;

/// Room for a `cmsghdr` and its descriptors, suitably aligned.
type ControlBuffer = [u64; 2 + MOST_DESCRIPTORS / 2];

/// Holds a name for as long as it lives, and accepts connections to it without blocking.
#[derive(Debug)]
pub struct Listener(OwnedFd);

impl Listener {
    pub fn bind(name: &str) -> io::Result<Self> {
        fault::step("listening on a socket")?;
        let (socket, (address, len)) = (new_socket(libc::SOCK_NONBLOCK)?, abstract_address(name)?);
        // SAFETY: `address` is valid for `len` bytes.
        checked(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), len) })?;
        // SAFETY: the call takes no pointers.
        checked(unsafe { libc::listen(socket.as_raw_fd(), i32::MAX) })?;
        Ok(Self(socket))
    }

    /// Returns `None` when nobody is waiting.
    pub fn accept(&self) -> io::Result<Option<Connection>> {
        fault::step("accepting a connection")?;
        // SAFETY: null asks for no address, and the descriptor that the call returns is new.
        match unsafe { owned(libc::accept4(self.0.as_raw_fd(), ptr::null_mut(), ptr::null_mut(), libc::SOCK_CLOEXEC)) }
        {
            Ok(socket) => Ok(Some(Connection(socket))),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

#[derive(Debug)]
pub struct Connection(OwnedFd);

/// The process at the other end of a connection, as the kernel vouches.
#[derive(Clone, Copy, Debug)]
pub struct Credentials {
    pub pid: Pid,
    pub is_same_user: bool,
}

impl Connection {
    pub fn connect(name: &str) -> io::Result<Self> {
        Self::connect_with(name, 0)
    }

    /// Where this call, `send` or `receive` would wait, it fails with `WouldBlock`.
    pub fn connect_nonblocking(name: &str) -> io::Result<Self> {
        Self::connect_with(name, libc::SOCK_NONBLOCK)
    }

    fn connect_with(name: &str, flags: i32) -> io::Result<Self> {
        fault::step("connecting a socket")?;
        let (socket, (address, len)) = (new_socket(flags)?, abstract_address(name)?);
        // SAFETY: `address` is valid for `len` bytes.
        retrying(|| unsafe { libc::connect(socket.as_raw_fd(), (&raw const address).cast(), len) })?;
        Ok(Self(socket))
    }

    pub fn pair() -> io::Result<(Self, Self)> {
        let mut ends = [-1; 2];
        // SAFETY: the call writes two descriptors, which are new.
        unsafe {
            checked(libc::socketpair(libc::AF_UNIX, libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC, 0, ends.as_mut_ptr()))?;
            Ok((Self(owned(ends[0])?), Self(owned(ends[1])?)))
        }
    }

    pub fn peer(&self) -> io::Result<Credentials> {
        credentials(self)
    }

    /// Sends one message, which must not be empty. A closed connection is an error, never a signal.
    pub fn send(&self, message: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        if message.len() > LONGEST_MESSAGE || descriptors.len() > MOST_DESCRIPTORS {
            return Err(io::Error::from_raw_os_error(libc::EMSGSIZE));
        }
        fault::step("writing to a socket")?;
        let mut data = libc::iovec { iov_base: message.as_ptr().cast_mut().cast(), iov_len: message.len() };
        let mut control = ControlBuffer::default();
        let mut header = message_header(&mut data);
        if !descriptors.is_empty() {
            let len = size_of_val(descriptors) as u32;
            header.msg_control = control.as_mut_ptr().cast();
            // SAFETY: `control` has room for a header and the descriptors, and a `BorrowedFd` is laid out as an int.
            unsafe {
                header.msg_controllen = libc::CMSG_SPACE(len) as _;
                let rights = libc::CMSG_FIRSTHDR(&header);
                (*rights).cmsg_level = libc::SOL_SOCKET;
                (*rights).cmsg_type = libc::SCM_RIGHTS;
                (*rights).cmsg_len = libc::CMSG_LEN(len) as _;
                ptr::copy_nonoverlapping(descriptors.as_ptr().cast(), libc::CMSG_DATA(rights), len as usize);
            }
        }
        // SAFETY: `header` points to buffers that outlive the call.
        retrying(|| unsafe { libc::sendmsg(self.0.as_raw_fd(), &header, libc::MSG_NOSIGNAL) }).map(drop)
    }

    /// Waits for one message. Returns `None` once the other end has closed.
    pub fn receive(&self) -> io::Result<Option<(Vec<u8>, Vec<OwnedFd>)>> {
        fault::step("reading from a socket")?;
        let mut message = Vec::<u8>::with_capacity(LONGEST_MESSAGE);
        let mut data = libc::iovec { iov_base: message.as_mut_ptr().cast(), iov_len: LONGEST_MESSAGE };
        let mut control = ControlBuffer::default();
        let mut header = message_header(&mut data);
        header.msg_control = control.as_mut_ptr().cast();
        header.msg_controllen = size_of_val(&control) as _;
        let mut descriptors = Vec::new();
        // SAFETY: the kernel fills the buffers that `header` points to and says how far. The descriptors are new.
        unsafe {
            let len = retrying(|| libc::recvmsg(self.0.as_raw_fd(), &mut header, libc::MSG_CMSG_CLOEXEC))?;
            message.set_len(len as usize);
            let rights = libc::CMSG_FIRSTHDR(&header);
            if !rights.is_null() && (*rights).cmsg_type == libc::SCM_RIGHTS {
                let count = ((*rights).cmsg_len as usize - libc::CMSG_LEN(0) as usize) / size_of::<RawFd>();
                for index in 0..count {
                    descriptors.push(owned(libc::CMSG_DATA(rights).cast::<RawFd>().add(index).read_unaligned())?);
                }
            }
        }
        if header.msg_flags & libc::MSG_CTRUNC != 0 {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        Ok((!message.is_empty()).then_some((message, descriptors)))
    }

    /// Whether the other end has closed.
    pub fn is_closed(&self) -> bool {
        poller::poll_one(self.as_fd(), 0, 0) & libc::POLLHUP != 0
    }
}

impl From<OwnedFd> for Connection {
    fn from(socket: OwnedFd) -> Self {
        Self(socket)
    }
}

impl From<Connection> for OwnedFd {
    fn from(connection: Connection) -> Self {
        connection.0
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Of any local socket.
pub fn credentials(socket: impl AsFd) -> io::Result<Credentials> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut len = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `peer` is writable for `len` bytes.
    let user = unsafe {
        let to = (&raw mut peer).cast();
        checked(libc::getsockopt(socket.as_fd().as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, to, &mut len))?;
        libc::geteuid()
    };
    Ok(Credentials { pid: peer.pid, is_same_user: peer.uid == user })
}

fn new_socket(flags: i32) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new.
    unsafe { owned(libc::socket(libc::AF_UNIX, libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC | flags, 0)) }
}

fn abstract_address(name: &str) -> io::Result<(libc::sockaddr_un, libc::socklen_t)> {
    let mut address = libc::sockaddr_un { sun_family: libc::AF_UNIX as _, sun_path: [0; 108] };
    let room = address.sun_path.get_mut(1..=name.len()).ok_or(io::Error::from_raw_os_error(libc::ENAMETOOLONG))?;
    room.iter_mut().zip(name.bytes()).for_each(|(to, byte)| *to = byte as _);
    Ok((address, (mem::offset_of!(libc::sockaddr_un, sun_path) + 1 + name.len()) as _))
}

fn message_header(data: &mut libc::iovec) -> libc::msghdr {
    // SAFETY: all zeroes is an empty header.
    let mut header: libc::msghdr = unsafe { mem::zeroed() };
    header.msg_iov = data;
    header.msg_iovlen = 1;
    header
}
