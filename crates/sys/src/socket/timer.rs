//! A descriptor that has input after a delay.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, ptr};

use crate::call::owned;

#[derive(Debug)]
pub struct Timer(OwnedFd);

impl Timer {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the descriptor is new.
        unsafe { owned(libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC | libc::TFD_NONBLOCK)) }.map(Self)
    }

    /// Replaces the earlier delay, and takes its input back. Zero stops the timer.
    pub fn set(&self, delay: Duration) {
        let time = |time: Duration| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos() as _ };
        let setting = libc::itimerspec { it_interval: time(Duration::ZERO), it_value: time(delay) };
        // SAFETY: `setting` outlives the call, which fails only for bad arguments.
        unsafe { libc::timerfd_settime(self.0.as_raw_fd(), 0, &setting, ptr::null_mut()) };
    }
}

impl AsFd for Timer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
