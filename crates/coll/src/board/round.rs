//! One call on a board: what a member writes.

use std::any::Any;
use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::heading::SPOILED;
use super::layout::{NOTE_BYTES, NOTES};
use super::slot::{Slot, Spot};
use super::{Board, Heading};
use crate::Call;
use crate::components::operation::Operation;
use crate::locality::Plan;

/// A method that gives `None` has recorded a failure in the call. The caller just returns, and its peers fail too.
pub struct Round<'a> {
    pub(super) call: &'a Call<'a>,
    slot: Slot<'a>,
    /// Where the claimed part of the stage starts.
    claimed: Cell<usize>,
    /// Where this member has posted.
    posted: Cell<Option<Spot>>,
    is_absolved: Cell<bool>,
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
        let slot = Slot::next(board, heading);
        board.round.set(slot.number);
        Self { call, slot, claimed: Cell::new(0), posted: Cell::new(board.early.take()), is_absolved: Cell::new(false) }
    }

    /// Waits until this member's note is free, which must precede all that it writes.
    #[inline(always)]
    pub(crate) async fn prepare(&self) -> Option<()> {
        if self.is_free() { Some(()) } else { self.outlast(self.number - NOTES).await }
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

    /// The answer is the same for all members, and never changes.
    pub(crate) fn has_stage(&self) -> bool {
        self.board.stage().is_some()
    }

    /// Some of this member's stage, until all have left the round. At most once, after `has_stage` and before `post`.
    pub(crate) async fn claim(&self, bytes: usize) -> Option<*mut u8> {
        debug_assert!(self.posted.get().is_none());
        let unit = self.board.stage().expect("a claim follows `has_stage`");
        let (start, after) = self.board.claims.add(self.number, bytes, self.board.settled.get());
        self.outlast(after).await?;
        self.claimed.set(start);
        Some(self.board.supply.stages.address_of(unit + self.rank()).wrapping_add(start))
    }

    /// The note if `bytes` fit there, or else a claim.
    #[inline]
    pub(crate) async fn room(&self, bytes: usize) -> Option<*mut u8> {
        if bytes <= NOTE_BYTES { Some(self.note()) } else { self.claim(bytes).await }
    }

    /// Publishes the note and the stage, unless it has done so.
    #[inline(always)]
    pub(crate) fn post(&self) {
        if self.posted.get().is_none() {
            self.post_quietly();
            self.ring();
        }
    }

    #[inline(always)]
    pub(crate) fn has_posted(&self) -> bool {
        self.posted.get().is_some()
    }

    /// The caller must `ring` before a sleeper could go on.
    #[inline(always)]
    pub(super) fn post_quietly(&self) {
        self.posted.set(Some(self.write_note(self.claimed.get(), self.marks())));
    }

    #[inline(always)]
    pub(super) fn post_word_quietly(&self, data: u64) {
        self.posted.set(Some(self.write_word(data, self.marks())));
    }

    #[inline(always)]
    fn marks(&self) -> u64 {
        if self.call.has_failed() { SPOILED } else { 0 }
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
        Posted { note: self.data_of(rank), stage: self.claim_of(rank) }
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

impl<'a> Deref for Round<'a> {
    type Target = Slot<'a>;

    #[inline(always)]
    fn deref(&self) -> &Slot<'a> {
        &self.slot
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
