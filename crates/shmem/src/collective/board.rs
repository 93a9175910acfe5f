//! Barriers and small reductions among a few PEs that share memory, with no lock and no message.
//!
//! In each round every PE writes one cache line of its own and reads everybody else's, which costs one trip between
//! caches. A PE alternates between two lines: it cannot be two rounds ahead of one that still reads.

use std::ptr::{copy_nonoverlapping, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use tutti_core::error::{Error, Result};
use tutti_engine::{Awaited, Group, Peer};

use super::{Among, SAME_ARGUMENTS};
use crate::call::invalid;
use crate::team::{Name, TeamHandle};
use crate::world::World;

/// What fits in a cache line beside the stamp.
pub(super) const MOST_BYTES: usize = 56;
/// The work grows with the square of the PEs, so more than these are left to `coll`.
const MOST_PES: usize = 8;

static BOARDS: [Board; 3] = [Board::new(Name::World), Board::new(Name::AllActive), Board::new(Name::Shared)];

/// This PE's view of one team's lines. One thread at a time makes a team's calls, so its fields need no ordering.
#[repr(align(64))]
pub(super) struct Board {
    /// 0 if the team has no board.
    size: AtomicUsize,
    rank: AtomicUsize,
    rounds: AtomicU32,
    seats: [Seat; MOST_PES],
    name: Name,
}

struct Seat {
    pe: AtomicU32,
    lines: AtomicPtr<Line>,
}

/// Aligned to two cache lines, because processors fetch them in pairs.
#[repr(C, align(128))]
struct Line {
    data: [u8; MOST_BYTES],
    /// The round in the upper half, and in the lower what the PE does in it.
    stamp: AtomicU64,
}

/// A round in which this PE has had its say.
#[must_use]
pub(super) struct Round {
    board: &'static Board,
    stamp: u64,
}

/// `near` are the PEs whose memory this one reaches.
pub(crate) fn open(world: &World, all: &Group, near: &Group) {
    for (index, (board, group)) in BOARDS.iter().zip([all, all, near]).enumerate() {
        let has_board = group.len() == near.len() && group.len() <= MOST_PES;
        for (seat, peer) in board.seats.iter().zip(group.peers()).filter(|_| has_board) {
            let scratch = world.scratch(peer.0).expect("a PE that is near has scratch");
            seat.pe.store(peer.0, Relaxed);
            seat.lines.store(scratch.cast::<Line>().wrapping_add(2 * index), Relaxed);
        }
        board.rank.store(group.rank_of(Peer(world.me)).unwrap_or(0), Relaxed);
        board.rounds.store(0, Relaxed);
        board.size.store(if has_board { group.len() } else { 0 }, Relaxed);
    }
}

pub(crate) fn close() {
    BOARDS.iter().for_each(|board| board.size.store(0, Relaxed));
}

impl Board {
    const fn new(name: Name) -> Self {
        let seats = [const { Seat { pe: AtomicU32::new(0), lines: AtomicPtr::new(null_mut()) } }; MOST_PES];
        Self { size: AtomicUsize::new(0), rank: AtomicUsize::new(0), rounds: AtomicU32::new(0), seats, name }
    }

    #[inline(always)]
    pub fn of(world: &World, among: Among) -> Option<&'static Self> {
        let board = match among {
            Among::Team(TeamHandle::WORLD) => &BOARDS[0],
            Among::ActiveSet { start: 0, log_stride: 0, size } if size as u32 == world.size => &BOARDS[1],
            Among::Team(TeamHandle::SHARED) => &BOARDS[2],
            _ => return None,
        };
        (board.size() != 0).then_some(board)
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size.load(Relaxed).min(MOST_PES)
    }

    #[inline(always)]
    pub fn sync(&'static self, world: &'static World) -> Result<()> {
        // SAFETY: no byte is read.
        unsafe { self.post(world, 0, std::ptr::dangling(), 0) }.complete(world)
    }

    /// Shows `len` bytes to the others. `purpose` must be the same on all PEs.
    ///
    /// # Safety
    /// `data` holds `len` bytes, which are at most [`MOST_BYTES`].
    #[inline(always)]
    pub unsafe fn post(&'static self, world: &World, purpose: u16, data: *const u8, len: usize) -> Round {
        let number = self.rounds.load(Relaxed).wrapping_add(1);
        self.rounds.store(number, Relaxed);
        let round = Round { board: self, stamp: u64::from(number) << 32 | u64::from(purpose) << 8 | len as u64 };
        let (rank, line) = (self.rank.load(Relaxed), round.line(self.rank.load(Relaxed)).cast::<u8>());
        // SAFETY: the line has room, and its readers of two rounds ago have all posted since.
        unsafe {
            // Constant lengths need no call.
            match len {
                4 => copy_nonoverlapping(data, line, 4),
                8 => copy_nonoverlapping(data, line, 8),
                _ => copy_nonoverlapping(data, line, len),
            }
        }
        round.stamp_of(rank).store(round.stamp, Release);
        (0..self.size()).filter(|&other| other != rank).for_each(|other| world.wake(self.pe(other)));
        round
    }

    #[inline(always)]
    fn pe(&self, rank: usize) -> u32 {
        self.seats[rank].pe.load(Relaxed)
    }
}

impl Round {
    /// Waits until all have posted.
    #[inline(always)]
    pub fn complete(&self, world: &'static World) -> Result<()> {
        let (ranks, mut arrived) = (0..self.board.size(), 0);
        world.wait(
            || self.awaited(),
            || {
                while arrived < ranks.end && self.has_posted(arrived) {
                    arrived += 1;
                }
                arrived == ranks.end
            },
        )?;
        let differs = |&rank: &usize| self.stamp_of(rank).load(Relaxed) != self.stamp;
        ranks.into_iter().find(differs).map_or(Ok(()), |rank| Err(self.disagreement(rank)))
    }

    /// What `rank` has posted. It is there from the round's completion to this PE's next post.
    #[inline(always)]
    pub fn data(&self, rank: usize) -> *const u8 {
        self.line(rank).cast()
    }

    #[inline(always)]
    fn has_posted(&self, rank: usize) -> bool {
        self.stamp_of(rank).load(Acquire) >> 32 == self.stamp >> 32
    }

    #[inline(always)]
    fn line(&self, rank: usize) -> *mut Line {
        self.board.seats[rank].lines.load(Relaxed).wrapping_add((self.stamp >> 32) as usize % 2)
    }

    #[inline(always)]
    fn stamp_of(&self, rank: usize) -> &AtomicU64 {
        // SAFETY: a board that is in use has a line for each rank, in scratch that is mapped until finalisation.
        unsafe { &(*self.line(rank)).stamp }
    }

    #[cold]
    fn awaited(&self) -> Awaited {
        let late = (0..self.board.size()).filter(|&rank| !self.has_posted(rank));
        Awaited::Object {
            name: self.board.name.to_string(),
            peers: late.map(|rank| Peer(self.board.pe(rank))).collect(),
        }
    }

    #[cold]
    fn disagreement(&self, rank: usize) -> Error {
        let (pe, name) = (self.board.pe(rank), self.board.name);
        let (theirs, ours) = (self.stamp_of(rank).load(Relaxed) as u8, self.stamp as u8);
        let difference = match theirs {
            _ if theirs == ours => "has another type or operation than this PE".into(),
            0 => "is in a barrier or sync".into(),
            _ => format!("contributes {theirs} bytes, and this PE {ours},"),
        };
        invalid(format!("PE {pe} {difference} on {name}.\n{SAME_ARGUMENTS}"))
    }
}
