//! Waiting for descriptors.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use crate::call::{checked, owned, retrying};

/// A set of descriptors, each with a token that says which one has input or has closed.
#[derive(Debug)]
pub struct Poller(OwnedFd);

#[derive(Clone, Copy, Debug)]
pub enum Interest {
    Input = libc::EPOLLIN as isize,
    Room = libc::EPOLLOUT as isize,
}

impl AsFd for Poller {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the descriptor is new.
        unsafe { owned(libc::epoll_create1(libc::EPOLL_CLOEXEC)) }.map(Self)
    }

    pub fn add(&self, fd: impl AsFd, token: u64) -> io::Result<()> {
        self.control(libc::EPOLL_CTL_ADD, fd.as_fd(), libc::EPOLLIN, token)
    }

    /// The token is returned once, and then not until this is called again.
    pub fn add_once(&self, fd: impl AsFd, interest: Interest, token: u64) -> io::Result<()> {
        let control = |operation| self.control(operation, fd.as_fd(), interest as i32 | libc::EPOLLONESHOT, token);
        control(libc::EPOLL_CTL_MOD).or_else(|_| control(libc::EPOLL_CTL_ADD))
    }

    /// Closing a descriptor is not enough while another process still has a copy.
    pub fn remove(&self, fd: impl AsFd) {
        // The only failure is that the descriptor was not in the set.
        let _ = self.control(libc::EPOLL_CTL_DEL, fd.as_fd(), 0, 0);
    }

    /// Sleeps until there are tokens to return. May return none before the deadline.
    pub fn wait(&self, deadline: Option<Instant>) -> impl Iterator<Item = u64> + use<> {
        let milliseconds = deadline.map_or(-1, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            left.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX)
        });
        self.wait_for(milliseconds)
    }

    /// Does not wait.
    pub fn ready(&self) -> impl Iterator<Item = u64> + use<> {
        self.wait_for(0)
    }

    fn wait_for(&self, milliseconds: i32) -> impl Iterator<Item = u64> + use<> {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; 64];
        let (fd, room) = (self.0.as_raw_fd(), events.len());
        // Not through libc, where a timeout would move a simulated rank's clock.
        // SAFETY: `events` has room for as many as the call is told.
        let count = unsafe {
            libc::syscall(libc::SYS_epoll_pwait, fd, events.as_mut_ptr(), room, milliseconds, 0usize, 0usize)
        };
        events.into_iter().take(count.max(0) as usize).map(|event| event.u64)
    }

    fn control(&self, operation: i32, fd: BorrowedFd<'_>, events: i32, token: u64) -> io::Result<()> {
        let mut event = libc::epoll_event { events: events as u32, u64: token };
        // SAFETY: `event` outlives the call.
        checked(unsafe { libc::epoll_ctl(self.0.as_raw_fd(), operation, fd.as_raw_fd(), &mut event) }).map(drop)
    }
}

/// Whether a read would return at once.
pub fn is_readable(fd: impl AsFd) -> bool {
    poll_one(fd.as_fd(), libc::POLLIN, 0) != 0
}

pub fn wait_until_readable(fd: impl AsFd) {
    poll_one(fd.as_fd(), libc::POLLIN, -1);
}

pub fn wait_until_writable(fd: impl AsFd) {
    poll_one(fd.as_fd(), libc::POLLOUT, -1);
}

pub fn set_nonblocking(fd: impl AsFd) -> io::Result<()> {
    // SAFETY: the request reads one int.
    checked(unsafe { libc::ioctl(fd.as_fd().as_raw_fd(), libc::FIONBIO, &1) }).map(drop)
}

pub(super) fn poll_one(fd: BorrowedFd<'_>, events: i16, milliseconds: i32) -> i16 {
    let mut entry = libc::pollfd { fd: fd.as_raw_fd(), events, revents: 0 };
    // SAFETY: the call is given one entry, which outlives it.
    retrying(|| unsafe { libc::poll(&mut entry, 1, milliseconds) }).map_or(0, |_| entry.revents)
}
