//! One call on a board: what a member writes.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::heading::{LEN_MASK, SPOILED};
use super::layout::{LEN_BITS, LINE_PAIR, NOTES, Note, SLIP_BYTES, Slip};
use super::{Board, Heading};
use crate::Call;
use crate::components::operation::Operation;
use crate::locality::Plan;

/// A method that gives `None` has recorded a failure in the call. The caller just returns, and its peers fail too.
pub struct Round<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) board: &'a Board,
    pub(super) number: u64,
    pub(super) stamp: u64,
    pub(super) len: usize,
    /// Where the claimed part of the stage starts.
    claimed: Cell<usize>,
    /// Where this member has posted.
    posted: Cell<Option<Spot>>,
    is_absolved: Cell<bool>,
}

#[derive(Clone, Copy)]
enum Spot {
    Note,
    Slip,
}

/// What another member has posted. It stays until all have left the round.
#[derive(Clone, Copy)]
pub struct Posted {
    pub note: *const u8,
    /// What it has claimed, if it has.
    pub stage: *mut u8,
}

impl<'a> Round<'a> {
    /// The previous round must have been dropped.
    #[inline(always)]
    pub(crate) fn begin(call: &'a Call<'a>, board: &'a Board, heading: Heading) -> Self {
        let number = board.round.get() + 1;
        board.round.set(number);
        let (stamp, len) = (heading.stamp(number), heading.len);
        Self {
            call,
            board,
            number,
            stamp,
            len,
            claimed: Cell::new(0),
            posted: Cell::new(None),
            is_absolved: Cell::new(false),
        }
    }

    /// Waits until this member's note is free, which must precede all that it writes.
    #[inline(always)]
    pub(crate) async fn prepare(&self) -> Option<()> {
        if self.number > self.board.settled.get() + NOTES { self.outlast(self.number - NOTES).await } else { Some(()) }
    }

    /// Without this, dropping the round tells the others that the call has failed here.
    #[inline(always)]
    pub(crate) fn end(self) {
        if !self.call.has_failed() {
            self.leave();
            std::mem::forget(self);
        }
    }

    /// Says that this member has done all that others wait for, so that a failure from now on is its own alone.
    pub(crate) fn absolve(&self) {
        self.post();
        self.is_absolved.set(true);
    }

    #[inline(always)]
    pub(crate) fn call(&self) -> &'a Call<'a> {
        self.call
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
    pub(crate) fn plan(&self) -> &'a Plan {
        &self.board.plan
    }

    /// Tells `coll_base_verbose` and profiles what runs.
    pub(crate) fn observe(&self, operation: &Operation<'_>, component: &str, algorithm: &str) {
        self.call.team().observe_component(self.call, operation, component, Some(algorithm));
    }

    /// The board's one value of this type.
    pub(crate) fn kept<T: Any>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        let found = self.board.kept.borrow().iter().find_map(|kept| kept.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let made = Rc::new(make());
            self.board.kept.borrow_mut().push(made.clone());
            made
        })
    }

    /// This member's `NOTE_BYTES`, aligned for any basic type.
    #[inline(always)]
    pub(crate) fn note(&self) -> *mut u8 {
        self.own_note().data.get().cast()
    }

    /// The answer is the same for all members, and never changes.
    pub(crate) fn has_stage(&self) -> bool {
        self.board.stage().is_some()
    }

    /// Some of this member's stage, until all have left the round. At most once, after `has_stage` and before `post`.
    pub(crate) async fn claim(&self, bytes: usize) -> Option<*mut u8> {
        debug_assert!(self.posted.get().is_none());
        let unit = self.board.stage().expect("a claim follows `has_stage`");
        let (start, after) = self.board.claims.add(self.number, bytes);
        self.outlast(after).await?;
        self.claimed.set(start);
        Some(self.board.supply.stages.address_of(unit + self.rank()).wrapping_add(start))
    }

    /// Publishes the note and the stage, unless it has done so.
    #[inline(always)]
    pub(crate) fn post(&self) {
        if self.posted.get().is_none() {
            self.post_quietly();
            self.ring();
        }
    }

    /// The caller must `ring` before a sleeper could go on.
    #[inline(always)]
    pub(super) fn post_quietly(&self) {
        let note = self.own_note();
        note.extent.store(self.len as u64 & LEN_MASK | ((self.claimed.get() / LINE_PAIR) as u64) << LEN_BITS, Relaxed);
        self.publish(Spot::Note, self.stamp);
    }

    /// Whether this round's posts may be slips, so that hearing one must look in both places.
    #[inline(always)]
    pub(super) fn suits_slips(&self) -> bool {
        self.size() == 2 && self.len <= SLIP_BYTES
    }

    /// Posts `data` in the line of the pair if the other member is done with this slip, and in the note otherwise.
    #[inline(always)]
    pub(super) fn post_word_quietly(&self, data: u64) {
        if self.number <= self.board.settled.get() + 2 {
            let slip = self.slip_of(self.rank());
            slip.data.store(data, Relaxed);
            self.publish(Spot::Slip, self.stamp | self.len as u64);
        } else {
            // SAFETY: the note is this member's, free, and aligned.
            unsafe { self.note().cast::<u64>().write(data) };
            self.post_quietly();
        }
    }

    #[inline(always)]
    fn publish(&self, spot: Spot, stamp: u64) {
        self.stamp_at(spot).store(if self.call.has_failed() { stamp | SPOILED } else { stamp }, Release);
        self.posted.set(Some(spot));
    }

    #[inline(always)]
    fn stamp_at(&self, spot: Spot) -> &AtomicU64 {
        match spot {
            Spot::Note => &self.own_note().stamp,
            Spot::Slip => &self.slip_of(self.rank()).stamp,
        }
    }

    #[inline(always)]
    pub(super) fn ring(&self) {
        self.board.bells.ring();
    }

    /// Sets one of this member's counters, which start each round at 0 and only grow.
    #[inline]
    pub(crate) fn raise(&self, flag: usize, count: u64) {
        if self.posted.get().is_none() {
            self.post_quietly();
        }
        if self.call.has_failed() {
            self.spoil();
        }
        let flag = &self.board.own().flags[flag].0;
        flag.count.store(count, Release);
        flag.round.store(self.number, Release);
        self.ring();
    }

    /// Another member's counter. It is the largest number once that member has raised it in a later round.
    #[inline]
    pub(crate) fn count(&self, rank: usize, flag: usize) -> u64 {
        let flag = &self.board.desk(rank).flags[flag].0;
        match flag.round.load(Acquire) {
            // A count of the next round may get in between, but then the member has done all of this one.
            round if round == self.number => flag.count.load(Acquire),
            round if round < self.number => 0,
            _ => u64::MAX,
        }
    }

    /// The post of a member that has been heard.
    #[inline]
    pub(crate) fn posted(&self, rank: usize) -> Posted {
        let note = self.note_of(rank);
        let start = (note.extent.load(Relaxed) >> LEN_BITS) as usize * LINE_PAIR;
        let stage = self.board.decided_stage().map(|unit| self.board.supply.stages.address_of(unit + rank));
        Posted { note: note.data.get().cast(), stage: stage.unwrap_or_default().wrapping_add(start) }
    }

    #[inline(always)]
    pub(super) fn note_of(&self, rank: usize) -> &'a Note {
        &self.board.desk(rank).notes[(self.number % NOTES) as usize]
    }

    #[inline(always)]
    fn own_note(&self) -> &'a Note {
        &self.board.own().notes[(self.number % NOTES) as usize]
    }

    #[inline(always)]
    pub(super) fn slip_of(&self, rank: usize) -> &'a Slip {
        &self.board.first().pair.0[rank % 2][(self.number % 2) as usize]
    }

    #[inline(always)]
    fn leave(&self) {
        self.board.own().finished.0.store(self.number, Release);
        self.board.bells.fence();
        if self.board.common().impatient.load(Relaxed) != 0 {
            self.ring();
        }
    }

    #[cold]
    fn spoil(&self) {
        // A note that is not free stays as it is. That happens only once a member is lost, which all will notice.
        let is_free = |rank| self.board.finished_by(rank) + NOTES >= self.number;
        if self.posted.get().is_none() && self.board.others().all(is_free) {
            self.post_quietly();
        }
        self.posted.get().inspect(|&spot| _ = self.stamp_at(spot).fetch_or(SPOILED, Release));
    }
}

impl Drop for Round<'_> {
    #[cold]
    fn drop(&mut self) {
        if !self.is_absolved.get() {
            self.spoil();
        }
        self.leave();
        self.ring();
    }
}
