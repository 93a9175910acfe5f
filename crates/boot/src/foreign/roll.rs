//! Memory in which a node's ranks find each other's pids, and settle who reports a failure.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use tutti_sys::memory::{Mapping, memfd};
use tutti_sys::process::Pid;

const ENDING: usize = 0;
const CRASH_REPORT: usize = 1;
const HEAD_WORDS: usize = 2;

/// Marks a status, which may be 0.
const IS_POSTED: u32 = 1 << 8;
const REPORT_BEGUN: u32 = 1;
const REPORT_DONE: u32 = 2;

pub(crate) struct Roll(Mapping);

impl Roll {
    /// By seat. `None` is a process whose pid means something else to the others.
    pub(super) fn create(pids: &[Option<Pid>]) -> io::Result<OwnedFd> {
        let fd = memfd(c"tutti-roll", Self::bytes_for(pids.len()))?;
        let roll = Self::open(fd.as_fd(), pids.len())?;
        roll.words()[HEAD_WORDS..].iter().zip(pids).for_each(|(word, pid)| word.store(pid.unwrap_or(0) as u32, SeqCst));
        Ok(fd)
    }

    pub(super) fn open(fd: BorrowedFd<'_>, seats: usize) -> io::Result<Self> {
        Mapping::shared(fd, Self::bytes_for(seats)).map(Self)
    }

    pub(super) fn pid(&self, seat: usize) -> Option<Pid> {
        Some(self.words()[HEAD_WORDS + seat].load(SeqCst) as Pid).filter(|&pid| pid != 0)
    }

    /// Says that the job is being ended, and returns the status of whoever said so first.
    pub(super) fn post_status(&self, status: u8) -> u8 {
        self.words()[ENDING]
            .compare_exchange(0, IS_POSTED | u32::from(status), SeqCst, SeqCst)
            .map_or_else(|first| first as u8, |_| status)
    }

    pub(super) fn status(&self) -> Option<u8> {
        Some(self.words()[ENDING].load(SeqCst)).filter(|&word| word != 0).map(|word| word as u8)
    }

    /// Runs `report` for the node's first crash. Later ones wait for it, since their end would end the job.
    pub fn report_crash(&self, signal: i32, report: impl FnOnce()) {
        let state = &self.words()[CRASH_REPORT];
        self.post_status(128 + signal as u8);
        if state.compare_exchange(0, REPORT_BEGUN, SeqCst, SeqCst).is_ok() {
            report();
            state.store(REPORT_DONE, SeqCst);
        }
        super::ending::wait_until(super::PATIENCE, || state.load(SeqCst) == REPORT_DONE);
    }

    fn bytes_for(seats: usize) -> usize {
        (HEAD_WORDS + seats) * size_of::<AtomicU32>()
    }

    fn words(&self) -> &[AtomicU32] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is only used atomically.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / size_of::<AtomicU32>()) }
    }
}
