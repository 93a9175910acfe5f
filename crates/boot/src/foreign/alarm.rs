//! Makes all ranks exit with one status, for a launcher whose abort drops it: `srun --mpi=pmi2` would give 137.
//!
//! A node's ranks share a bell, and on several nodes one more listener. Whoever answers a call there rings the bell.

use std::fs::File;
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tutti_sys::socket::Poller;

use super::{PATIENCE, Roll, malformed};
use crate::nodes::handshake::{self, Callee};
use crate::nodes::{Directory, in_order_of_promise};

const TIME_FOR_ONE_CALL: Duration = Duration::from_secs(1);

pub(super) struct Alarm {
    /// An eventfd that nobody reads, so it stays readable.
    pub bell: File,
    pub line: Option<Line>,
}

pub(super) struct Line {
    pub listener: TcpListener,
    directory: Arc<Directory>,
    node: u32,
}

impl Alarm {
    pub fn new_bell() -> io::Result<OwnedFd> {
        tutti_sys::fault::step("making a bell")?;
        // SAFETY: the call takes no pointers.
        match unsafe { libc::eventfd(0, libc::EFD_CLOEXEC) } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new.
            fd => Ok(unsafe { OwnedFd::from_raw_fd(fd) }),
        }
    }

    /// `descriptors` are the bell, and with a directory the listener.
    pub fn open(descriptors: Vec<OwnedFd>, directory: Option<&Arc<Directory>>, rank: u32) -> io::Result<Self> {
        let mut descriptors = descriptors.into_iter();
        let mut next = || descriptors.next().ok_or_else(|| malformed("the welcome"));
        let bell = next()?.into();
        let Some(directory) = directory.cloned() else { return Ok(Self { bell, line: None }) };
        let listener = TcpListener::from(next()?);
        listener.set_nonblocking(true)?;
        Ok(Self { bell, line: Some(Line { listener, node: directory.node_of(rank), directory }) })
    }

    /// Returns whether every node has heard it. The status must have been posted.
    pub fn raise(&self, status: u8, roll: &Roll) -> bool {
        let give_up = Instant::now() + PATIENCE;
        let is_heard = |line: &Line| {
            let mut others = (0..line.directory.node_count()).filter(|&node| node != line.node);
            others.all(|node| Instant::now() < give_up && line.call(node, roll.alarm_port(node), status))
        };
        self.line.as_ref().is_none_or(is_heard) && self.ring()
    }

    /// Takes a call, unless a neighbour was faster. One that does not prove the job's secret is dropped.
    pub fn answer(&self, roll: &Roll) {
        if let Some(Ok(status)) = self.line.as_ref().map(Line::answer) {
            roll.post_status(status);
            self.ring();
        }
    }

    fn ring(&self) -> bool {
        (&self.bell).write_all(&1u64.to_ne_bytes()).is_ok()
    }
}

impl Line {
    /// The status takes the place of the caller's name, so the handshake is the whole message.
    fn call(&self, node: u32, port: u16, status: u8) -> bool {
        let theirs = self.directory.record(node).ips();
        in_order_of_promise(&theirs, &self.directory.record(self.node).addresses).into_iter().any(|ip| {
            let socket = TcpStream::connect_timeout(&(ip, port).into(), TIME_FOR_ONE_CALL);
            let secret = self.directory.secret();
            socket
                .and_then(|socket| handshake::call(socket, &secret, status.into(), name_of(node), TIME_FOR_ONE_CALL))
                .is_ok()
        })
    }

    fn answer(&self) -> io::Result<u8> {
        let (socket, poller) = (self.listener.accept()?.0, Poller::new()?);
        poller.add(socket.as_fd(), 0)?;
        let (mut callee, give_up) = (Callee::new(name_of(self.node)), Instant::now() + TIME_FOR_ONE_CALL);
        while poller.wait(Some(give_up)).next().is_some() {
            if let Some(status) = callee.advance(&socket, |_| self.directory.secret())? {
                return callee.admit(&socket).map(|()| status as u8);
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

/// No rank has such a name.
fn name_of(node: u32) -> u64 {
    !u64::from(node)
}
