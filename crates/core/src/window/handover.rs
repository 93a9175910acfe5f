//! Passing a window's memory to the other members, over abstract sockets. That needs no file and no launcher, and
//! works for processes that are not dumpable.
//!
//! Nothing here waits for a peer: the kernel queues both the connection and the descriptor, and a member looks into its
//! inbox only after it has heard that they are there.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use tutti_sys::socket::{self, Connection, Listener};

#[derive(Clone, Copy)]
pub struct SocketName(pub usize);

impl SocketName {
    pub fn fresh() -> Self {
        Self(tutti_sys::process::random() as usize)
    }

    pub(super) fn address(self) -> io::Result<SocketAddr> {
        SocketAddr::from_abstract_name(self.text())
    }

    fn text(self) -> String {
        format!("tutti-window-{:016x}", self.0)
    }
}

pub struct Inbox(Listener);

impl Inbox {
    pub fn open(name: SocketName) -> io::Result<Self> {
        Listener::bind(&name.text()).map(Self)
    }

    /// Anyone can connect to an abstract socket, so what other users have left is thrown away.
    pub fn take(self) -> io::Result<OwnedFd> {
        while let Some(connection) = self.0.accept()? {
            if connection.peer()?.is_same_user
                && socket::is_readable(&connection)
                && let Some((_, mut descriptors)) = connection.receive()?
                && let Some(segment) = descriptors.pop()
            {
                return Ok(segment);
            }
        }
        Err(io::Error::other("no descriptor arrived; too many files may be open (ulimit -n)"))
    }
}

pub fn deliver(inbox: SocketName, segment: BorrowedFd<'_>) -> io::Result<()> {
    let connection = Connection::connect_nonblocking(&inbox.text())?;
    if !connection.peer()?.is_same_user {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "that process belongs to another user"));
    }
    connection.send(b"window", &[segment])
}
