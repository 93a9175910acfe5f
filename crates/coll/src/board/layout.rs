//! What a board looks like in shared memory: one desk for each member. All zeroes is its initial state.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The data that a post can carry itself.
pub const NOTE_BYTES: usize = 240;
/// Each member's room for larger data.
pub const STAGE_BYTES: usize = 2 << 20;
pub const FLAGS: usize = 24;
/// How many rounds a member can be ahead of the slowest.
pub const NOTES: u64 = 16;
pub const DESK_BYTES: usize = size_of::<Desk>();
/// The data that a post in the line of a pair can carry.
pub const SLIP_BYTES: usize = 8;
/// Keeps writers apart, also where lines are fetched two at a time.
pub const LINE_PAIR: usize = 128;

/// Written by its member alone, except for `pair` and `common`, which only the first desk uses.
#[repr(C, align(4096))]
pub struct Desk {
    pub notes: [Note; NOTES as usize],
    /// The last round that the member has left.
    pub finished: Apart<AtomicU64>,
    pub flags: [Apart<Flag>; FLAGS],
    /// Two ranks that take turns on one line move it once per exchange, where a line each would move twice.
    pub pair: Apart<[[Slip; 2]; 2]>,
    pub common: Apart<Common>,
}

#[repr(C, align(128))]
pub struct Apart<T>(pub T);

#[repr(C, align(128))]
pub struct Note {
    pub stamp: AtomicU64,
    /// The length of the call, and above `LEN_BITS` where the claimed part of the stage starts, in line pairs.
    pub extent: AtomicU64,
    pub data: UnsafeCell<[u8; NOTE_BYTES]>,
}

pub const LEN_BITS: u32 = 48;

/// A post of at most `SLIP_BYTES`, on a board of two.
#[repr(C)]
pub struct Slip {
    pub stamp: AtomicU64,
    pub data: AtomicU64,
}

#[repr(C)]
pub struct Flag {
    pub round: AtomicU64,
    pub count: AtomicU64,
}

#[repr(C)]
pub struct Common {
    /// `UNDECIDED`, `REFUSED`, or one more than the first member's unit.
    pub stage: AtomicUsize,
    /// How many members wait for others to leave a round.
    pub impatient: AtomicUsize,
    /// How many members have left the board.
    pub gone: AtomicUsize,
}

pub const UNDECIDED: usize = 0;
pub const REFUSED: usize = usize::MAX;

impl Desk {
    /// Restores the initial state, as far as it is ever read before it is written.
    pub fn clear(&self) {
        let Common { stage, impatient, gone } = &self.common.0;
        let stamps = self.notes.iter().map(|note| &note.stamp);
        let slips = self.pair.0.as_flattened().iter().map(|slip| &slip.stamp);
        let rounds = self.flags.iter().map(|flag| &flag.0.round).chain([&self.finished.0]);
        stamps.chain(slips).chain(rounds).for_each(|word| word.store(0, Relaxed));
        [stage, impatient, gone].iter().for_each(|word| word.store(0, Relaxed));
    }
}
