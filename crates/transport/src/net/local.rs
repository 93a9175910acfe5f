//! Connections between processes of one host and one user. A process's address is all that it takes to find it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use tutti_sys::socket::credentials;

fn name(address: u64) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("tutti-process-{address:016x}"))
}

pub fn listen(address: u64) -> io::Result<OwnedFd> {
    UnixListener::bind_addr(&name(address)?).map(OwnedFd::from)
}

/// The kernel queues the connection, so this does not wait for the other process.
pub fn dial(address: u64) -> io::Result<OwnedFd> {
    tutti_sys::fault::step("dialling another job")?;
    let fd = UnixStream::connect_addr(&name(address)?)?.into();
    if is_of_same_user(&fd) { Ok(fd) } else { Err(io::Error::other("that process belongs to another user")) }
}

/// Anyone can bind an abstract name, or connect to one.
pub fn is_of_same_user(socket: &OwnedFd) -> bool {
    credentials(socket).is_ok_and(|other| other.is_same_user)
}
