//! What a rank and the scheduler share apart from the tubes.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use tutti_sys::futex;

/// One rank's words. The library that replaces the system's clocks knows the first four.
#[repr(C, align(512))]
pub struct Slot {
    /// The rank's time, as the bits of an `f64`. It may be ahead of the scheduler's.
    pub clock: AtomicU64,
    /// What reading the clock adds to it.
    pub read_cost: AtomicU64,
    /// A function of the process `pid` that reads the clock or sleeps.
    pub hook: AtomicU64,
    pub pid: AtomicU32,
    /// A count, and a [`State`] in the lowest bits. The rank sleeps on it.
    pub(super) state: AtomicU32,
    pub(super) outbox_marks: AtomicU64,
    pub(super) inbox_len: AtomicU32,
    /// Nonzero while time goes on without this rank, which has not blocked.
    pub is_absent: AtomicU32,
    /// The program may spin on memory that other ranks write.
    pub may_spin: AtomicBool,
    pub(super) costs: Costs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running = 0,
    Blocked = 1,
    /// Blocked, and at some moment since then nothing was due for any rank.
    Idle = 2,
    /// Its inbox is full of letters that it has yet to read.
    Served = 3,
}

impl State {
    pub(super) fn of(word: u32) -> Self {
        [Self::Running, Self::Blocked, Self::Idle, Self::Served][word as usize & 3]
    }

    pub(super) fn set_in(self, word: u32) -> u32 {
        word & !3 | self as u32
    }
}

impl Slot {
    pub fn time(&self) -> f64 {
        f64::from_bits(self.clock.load(Relaxed))
    }

    /// Turns `Blocked` or `Idle` into `state`, unless the rank has moved since it took `ticket`.
    pub(super) fn rouse(&self, ticket: u32, state: State) -> bool {
        let is_waiting = |word| word == State::Blocked.set_in(ticket) || word == State::Idle.set_in(ticket);
        let has_changed =
            self.state.fetch_update(SeqCst, SeqCst, |word| is_waiting(word).then(|| state.set_in(word))).is_ok();
        if has_changed {
            futex::wake_all(&self.state);
        }
        has_changed
    }
}

/// What depends on a rank's host.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Costs {
    pub flops_per_second: f64,
    /// Nonzero if only the scheduler can tell how long a computation takes: cores are shared, or the speed varies.
    pub is_contended: u32,
    /// For a send, a nonblocking send and a receive: where its pieces start and end in the table of overheads.
    pub overheads: [[u32; 2]; 3],
}
