//! Where one round lies on a board, and the loads and stores that it is made of. Nothing here waits or fails.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tutti_sys::cache;

use super::heading::{LEN_MASK, SLIP_LEN_MASK, is_of_one_round};
use super::layout::{LEN_BITS, LINE_PAIR, NOTE_BYTES, NOTES, Note, SLIP_BYTES, Slip};
use super::{Board, Heading};

const ROUNDS_PER_PROGRESS: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub(super) board: &'a Board,
    pub(super) number: u64,
    pub(super) stamp: u64,
    pub(super) len: usize,
}

/// Where a member has posted.
#[derive(Clone, Copy)]
pub enum Spot {
    Note,
    Slip,
}

impl<'a> Slot<'a> {
    #[inline(always)]
    pub(super) fn next(board: &'a Board, heading: Heading) -> Self {
        let number = board.round.get() + 1;
        Self { board, number, stamp: heading.stamp(number), len: heading.len }
    }

    #[inline(always)]
    pub(crate) fn rank(&self) -> usize {
        self.board.rank
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.board.size
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// This member's `NOTE_BYTES`, aligned for any basic type.
    #[inline(always)]
    pub(crate) fn note(&self) -> *mut u8 {
        self.own_note().data.get().cast()
    }

    /// Whether this member's note is known to be free.
    #[inline(always)]
    pub(crate) fn is_free(&self) -> bool {
        self.number <= self.board.settled.get() + NOTES
    }

    /// A member that never has to wait would otherwise leave its messages lying for ever.
    #[inline(always)]
    pub(crate) fn owes_progress(&self) -> bool {
        self.number.is_multiple_of(ROUNDS_PER_PROGRESS)
    }

    /// Whether this round's posts may be slips, so that hearing one must look in both places.
    #[inline(always)]
    pub(super) fn suits_slips(&self) -> bool {
        self.size() == 2 && self.len <= SLIP_BYTES
    }

    /// `claimed` is where this member's data starts in its stage. `marks` are added to the stamp.
    #[inline(always)]
    pub(super) fn write_note(&self, claimed: usize, marks: u64) -> Spot {
        let note = self.own_note();
        note.extent.store(self.len as u64 & LEN_MASK | ((claimed / LINE_PAIR) as u64) << LEN_BITS, Relaxed);
        note.stamp.store(self.stamp | marks, Release);
        Spot::Note
    }

    /// Posts `data` in the line of the pair if the other member is done with this slip, and in the note otherwise.
    #[inline(always)]
    pub(super) fn write_word(&self, data: u64, marks: u64) -> Spot {
        if self.number > self.board.settled.get() + 2 {
            // SAFETY: the note is this member's, free, and aligned.
            unsafe { self.note().cast::<u64>().write(data) };
            return self.write_note(0, marks);
        }
        let slip = self.slip_of(self.rank());
        slip.data.store(data, Relaxed);
        slip.stamp.store(self.stamp | self.len as u64 | marks, Release);
        Spot::Slip
    }

    /// The first word that the other member of a pair has posted for this very call.
    #[inline(always)]
    pub(super) fn partners_word(&self) -> Option<u64> {
        let partner = self.rank() ^ 1;
        let slip = self.slip_of(partner);
        // This member will write the line next. Reading it as its owner saves the second trip that that would take.
        cache::claim(slip);
        if slip.stamp.load(Acquire) == self.stamp | self.len as u64 {
            return Some(slip.data.load(Relaxed));
        }
        // SAFETY: the note is aligned, and its member has posted it and now leaves it alone.
        self.agrees_with(partner).then(|| unsafe { self.data_of(partner).cast::<u64>().read() })
    }

    /// Whether `rank` has posted a note for this very call, and has not failed.
    #[inline(always)]
    pub(super) fn agrees_with(&self, rank: usize) -> bool {
        let note = self.note_of(rank);
        note.stamp.load(Acquire) == self.stamp && (note.extent.load(Relaxed) ^ self.len as u64) & LEN_MASK == 0
    }

    /// The stamp and length of whatever `rank` has posted in this round.
    #[inline(always)]
    pub(super) fn post_of(&self, rank: usize) -> Option<(u64, u64)> {
        let note = self.note_of(rank);
        let stamp = note.stamp.load(Acquire);
        if is_of_one_round(stamp, self.stamp) {
            return Some((stamp, note.extent.load(Relaxed) & LEN_MASK));
        }
        let stamp = (self.size() == 2).then(|| self.slip_of(rank).stamp.load(Acquire))?;
        is_of_one_round(stamp, self.stamp).then_some((stamp & !SLIP_LEN_MASK, stamp & SLIP_LEN_MASK))
    }

    /// Says that all others have posted in this round, and so have left the one before.
    #[inline(always)]
    pub(crate) fn settle(&self) {
        self.board.settled.set(self.number - 1);
    }

    #[inline(always)]
    pub(super) fn ring(&self) {
        self.board.bells.ring();
    }

    #[inline(always)]
    pub(super) fn leave_quietly(&self) {
        self.board.own().finished.0.store(self.number, Release);
    }

    #[inline(always)]
    pub(super) fn leave(&self) {
        self.leave_quietly();
        self.board.bells.fence();
        if self.board.common().impatient.load(Relaxed) != 0 {
            self.board.ring_rarely();
        }
    }

    #[inline(always)]
    pub(super) fn data_of(&self, rank: usize) -> *const u8 {
        self.note_of(rank).data.get().cast()
    }

    /// What a member that has been heard has claimed, if it has.
    #[inline(always)]
    pub(super) fn claim_of(&self, rank: usize) -> *mut u8 {
        let start = (self.note_of(rank).extent.load(Relaxed) >> LEN_BITS) as usize * LINE_PAIR;
        self.board.stage_of(rank).unwrap_or_default().wrapping_add(start)
    }

    /// Where such a member has put `total` bytes, if it uses the note for all that fits.
    #[inline(always)]
    pub(crate) fn room_of(&self, rank: usize, total: usize) -> *const u8 {
        if total <= NOTE_BYTES { self.data_of(rank) } else { self.claim_of(rank) }
    }

    /// Where `taker` is among the members that follow `source` round the ring.
    #[inline(always)]
    pub(crate) fn index_of(&self, source: usize, taker: usize) -> usize {
        if taker > source { taker - source - 1 } else { taker + self.size() - source - 1 }
    }

    #[inline(always)]
    pub(super) fn note_of(&self, rank: usize) -> &'a Note {
        &self.board.desk(rank).notes[(self.number % NOTES) as usize]
    }

    pub(super) fn stamp_at(&self, spot: Spot) -> &'a AtomicU64 {
        match spot {
            Spot::Note => &self.own_note().stamp,
            Spot::Slip => &self.slip_of(self.rank()).stamp,
        }
    }

    #[inline(always)]
    fn own_note(&self) -> &'a Note {
        &self.board.own().notes[(self.number % NOTES) as usize]
    }

    #[inline(always)]
    fn slip_of(&self, rank: usize) -> &'a Slip {
        &self.board.first().pair.0[rank % 2][(self.number % 2) as usize]
    }
}
