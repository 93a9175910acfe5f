//! Memory in which a node's ranks find each other's pids, and settle who reports a failure.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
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

/// Words: the job's status, the state of the crash report, each seat's pid, and each node's port for the alarm.
pub(crate) struct Roll {
    memory: Mapping,
    seats: usize,
}

impl Roll {
    /// A pid is `None` if it means something else to the other ranks.
    pub(super) fn create(pids: &[Option<Pid>], alarm_ports: &[u32]) -> io::Result<OwnedFd> {
        let pids = pids.iter().map(|pid| pid.unwrap_or(0) as u32);
        let words = [0; HEAD_WORDS].into_iter().chain(pids).chain(alarm_ports.iter().copied());
        let bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).collect();
        let file = File::from(memfd(c"tutti-roll", bytes.len())?);
        file.write_all_at(&bytes, 0).map(|()| file.into())
    }

    pub(super) fn open(fd: OwnedFd, seats: usize) -> io::Result<Self> {
        let file = File::from(fd);
        Ok(Self { memory: Mapping::shared(file.as_fd(), file.metadata()?.len() as usize)?, seats })
    }

    pub(super) fn alarm_port(&self, node: u32) -> u16 {
        self.words()[HEAD_WORDS + self.seats + node as usize].load(SeqCst) as u16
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

    fn words(&self) -> &[AtomicU32] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is only used atomically.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / size_of::<AtomicU32>()) }
    }
}
