//! Connections between processes of one host and one user. A process's address is all that it takes to find it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use tutti_sys::socket::credentials;

fn name(address: u64) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("tutti-process-{address:016x}"))
}

pub fn listen(address: u64) -> io::Result<UnixListener> {
    let listener = UnixListener::bind_addr(&name(address)?)?;
    listener.set_nonblocking(true).map(|()| listener)
}

/// Anyone can connect to an abstract socket, so other users' connections are dropped.
pub fn accept(listener: &UnixListener) -> io::Result<Option<OwnedFd>> {
    loop {
        match listener.accept().map(|(stream, _)| of_same_user(stream)) {
            Ok(Ok(fd)) => return Ok(Some(fd)),
            Ok(Err(_)) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            Err(error) => return Err(error),
        }
    }
}

/// The kernel queues the connection, so this does not wait for the other process.
pub fn dial(address: u64) -> io::Result<OwnedFd> {
    tutti_sys::fault::step("dialling another job")?;
    of_same_user(UnixStream::connect_addr(&name(address)?)?)
}

fn of_same_user(stream: UnixStream) -> io::Result<OwnedFd> {
    let is_same_user = credentials(&stream)?.is_same_user;
    if is_same_user { Ok(stream.into()) } else { Err(io::Error::other("that process belongs to another user")) }
}
