//! How a rank leaves a foreign launcher's job, or ends it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::{Duration, Instant};

use tutti_sys::process::{self, Pid, stdio};

use super::{Foreign, JOINED, Neighbourhood, PATIENCE};
use crate::board::Phase;

/// A launcher that is asked to end the job drops the output that it has not read.
const TIME_TO_READ: Duration = Duration::from_millis(500);
const TIME_TO_PASS_ON: Duration = Duration::from_millis(20);
/// While a rank that has aborted lives, no other fails for its loss, and so gives the job another status.
const TIME_TO_BE_KILLED: Duration = Duration::from_secs(2);

static EXIT_STATUS: AtomicU8 = AtomicU8::new(0);
static HAS_SPOKEN_LAST: AtomicBool = AtomicBool::new(false);

pub(super) fn note_exit_status() {
    extern "C" fn note(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status as u8, SeqCst);
    }
    process::at_exit_with_status(note);
}

/// Runs after the program's exit handlers. A launcher cannot be greeted twice, so this is the only time to take leave.
pub(crate) fn at_exit() {
    let Some(foreign) = of_this_process() else { return };
    let (rank, status) = (foreign.greeting.rank, EXIT_STATUS.load(SeqCst));
    let phase = foreign.neighbourhood.get().map(|neighbourhood| neighbourhood.board.phase(rank));
    let mistake = match phase {
        Some(Phase::InMpi) => "without calling MPI_Finalize",
        Some(Phase::InShmem) => "without calling shmem_finalize",
        _ if phase == Some(Phase::BeforeMpi) || foreign.is_meeting.load(SeqCst) => "after it failed to start MPI",
        _ if HAS_SPOKEN_LAST.swap(true, SeqCst) => return,
        _ => return foreign.manager.take_leave(),
    };
    post_status(status.max(1));
    set_last_resort();
    stdio::flush_output();
    say(rank, process::id(), &format!("exited with status {status} {mistake}"));
    stdio::flush_all();
    foreign.end_job(status.max(1))
}

pub(crate) fn end_job_if_joined(status: u8) {
    if let Some(foreign) = of_this_process() {
        foreign.end_job(status);
    }
}

/// Tells the node's other ranks which status to end the job with, should this one be killed first.
fn post_status(status: u8) {
    if let Some(roll) = of_this_process().and_then(Foreign::roll) {
        roll.post_status(status);
    }
}

impl Foreign {
    /// It may be called from a signal handler.
    pub fn abort(&self, status: u8) -> ! {
        post_status(status);
        set_last_resort();
        stdio::flush_all();
        self.end_job(status)
    }

    pub(super) fn end_job(&self, status: u8) -> ! {
        let status = self.roll().map_or(status, |roll| roll.post_status(status));
        if self.manager.loss().is_none() {
            wait_until(TIME_TO_READ, || !stdio::has_unread_output());
            std::thread::sleep(TIME_TO_PASS_ON);
            if HAS_SPOKEN_LAST.swap(true, SeqCst) || self.raise_alarm(status) || self.manager.abort(status) {
                wait_until(TIME_TO_BE_KILLED, || self.manager.loss().is_some());
            }
        }
        process::exit_now(status.into())
    }

    fn raise_alarm(&self, status: u8) -> bool {
        let Some(Neighbourhood { alarm: Some(alarm), roll, .. }) = self.neighbourhood.get() else { return false };
        alarm.raise(status, roll)
    }
}

pub(super) fn say(rank: u32, pid: Pid, what: &str) {
    stdio::write_error(&format!("tutti: rank {rank} ({}, pid {pid}) {what}\n", process::host_name()));
}

pub(super) fn wait_until(limit: Duration, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn of_this_process() -> Option<&'static Foreign> {
    JOINED.get().filter(|foreign| foreign.owner == process::id())
}

/// Flushing and libpmix take locks, which an interrupted thread may hold.
fn set_last_resort() {
    process::die_within(2 * PATIENCE.as_secs());
}
