//! The rounds of [`flat`](super::flat) for plain bytes, with no call, no future and no way to fail.
//!
//! An attempt that meets anything unusual, such as a late or mismatched post, gives up. The same call must then go the
//! long way, whose round takes over the post that the attempt has made.

use std::ptr;

use tutti_datatype::Buffer;
use tutti_engine::{Channel, Engine, Envelope};

use super::layout::NOTE_BYTES;
use super::slot::{Slot, Spot};
use super::{Board, Heading, Kind};
use crate::Ticket;
use crate::reduction::Vectors;

/// One attempt at a call. `None` means that it has given up.
pub struct Shortcut<'a> {
    board: &'a Board,
    engine: &'a Engine,
    /// Present if the attempt may block. Otherwise it spins for no longer than the long way would take.
    blocking: Option<(&'a Channel, Ticket)>,
}

impl<'a> Shortcut<'a> {
    #[inline(always)]
    pub(crate) fn new(board: &'a Board, engine: &'a Engine, blocking: Option<(&'a Channel, Ticket)>) -> Option<Self> {
        // A tool wants the transfers counted.
        engine.meter().is_none().then_some(Self { board, engine, blocking })
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.board.rank
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.board.size
    }

    #[inline(always)]
    pub fn barrier(self) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Barrier, root: 0, len: 0 })?;
        // SAFETY: no byte is read or written.
        unsafe { self.meet(slot, ptr::dangling(), ptr::dangling_mut(), |_, _, _| {}) }
    }

    /// # Safety
    /// `data` must hold `len` bytes.
    #[inline(always)]
    pub unsafe fn bcast(self, data: *mut u8, len: usize, root: usize) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Bcast, root, len })?;
        // SAFETY: the caller vouches for `data`, and a post of this call holds `len` bytes.
        unsafe {
            if root == slot.rank() || len == 0 {
                return self.contribute(slot, data);
            } else if slot.suits_slips() {
                let word = self.hear_partner(slot)?;
                copy((&raw const word).cast(), data, len);
            } else {
                self.hear(slot, root)?;
                copy(slot.room_of(root, len), data, len);
            }
        }
        self.finish(slot)
    }

    /// `combine` sets its third argument to the first combined with the second, and must not use the engine.
    ///
    /// # Safety
    /// `input` must hold `len` bytes, and at the root `output` too.
    #[inline(always)]
    pub unsafe fn reduce(
        self,
        (input, output): Vectors,
        len: usize,
        root: usize,
        combine: impl Fn(*const u8, *const u8, *mut u8),
    ) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Reduce, root, len })?;
        // SAFETY: the caller vouches for both vectors, and the note is free.
        unsafe {
            if root != slot.rank() || len == 0 {
                return self.contribute(slot, input);
            } else if slot.suits_slips() {
                fold_pair(slot, word_at(input, len), self.hear_partner(slot)?, output, combine);
            } else if len > NOTE_BYTES {
                return self.meet_on_stage(slot, input, output, combine);
            } else {
                copy(input, slot.note(), len);
                self.hear_all(slot)?;
                fold_notes(slot, output, combine);
            }
        }
        self.finish(slot)
    }

    /// # Safety
    /// As for the root of [`Self::reduce`].
    #[inline(always)]
    pub unsafe fn allreduce(
        self,
        (input, output): Vectors,
        len: usize,
        combine: impl Fn(*const u8, *const u8, *mut u8),
    ) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Allreduce, root: 0, len })?;
        // SAFETY: the caller vouches for both vectors.
        unsafe { if len == 0 { self.contribute(slot, input) } else { self.meet(slot, input, output, combine) } }
    }

    /// For a call that moves nothing.
    #[inline]
    pub(crate) fn skip(self, heading: Heading) -> Option<()> {
        let slot = self.enter(heading)?;
        slot.write_note(0, 0);
        self.finish_and_ring(slot);
        Some(())
    }

    #[inline(always)]
    pub(super) fn enter(&self, heading: Heading) -> Option<Slot<'a>> {
        let slot = Slot::next(self.board, heading);
        if !self.board.has_shortcut(heading) || slot.owes_progress() {
            return None;
        } else if !slot.is_free() {
            self.board.catch_up();
        }
        slot.is_free().then_some(slot)
    }

    /// Posts `input`, hears all others, and combines the posts.
    #[inline(always)]
    unsafe fn meet(
        &self,
        slot: Slot<'_>,
        input: *const u8,
        output: *mut u8,
        combine: impl Fn(*const u8, *const u8, *mut u8),
    ) -> Option<()> {
        if !slot.suits_slips() {
            // SAFETY: the caller's promise.
            return unsafe { Self { ..*self }.meet_on_notes(slot, input, output, combine) };
        }
        // SAFETY: the caller vouches for `input`.
        let own = unsafe { word_at(input, slot.len) };
        let spot = match self.board.early.take() {
            Some(spot) => spot,
            None => slot.write_word(own, 0),
        };
        let Some(other) = self.hear_partner(slot) else { return self.hand_over(spot) };
        self.finish_and_ring(slot);
        fold_pair(slot, own, other, output, combine);
        Some(())
    }

    /// Out of line, which leaves the registers to the path of a pair.
    #[inline(never)]
    unsafe fn meet_on_notes(
        self,
        slot: Slot<'_>,
        input: *const u8,
        output: *mut u8,
        combine: impl Fn(*const u8, *const u8, *mut u8),
    ) -> Option<()> {
        if slot.len > NOTE_BYTES {
            // SAFETY: the caller's promise.
            return unsafe { self.meet_on_stage(slot, input, output, combine) };
        }
        let spot = self.board.early.take().unwrap_or_else(|| {
            // SAFETY: the caller vouches for `input`, and the note is free.
            unsafe { copy(input, slot.note(), slot.len) };
            slot.write_note(0, 0)
        });
        let Some(()) = self.hear_all(slot) else { return self.hand_over(spot) };
        fold_notes(slot, output, combine);
        self.finish_and_ring(slot);
        Some(())
    }

    #[inline(never)]
    unsafe fn meet_on_stage(
        self,
        slot: Slot<'_>,
        input: *const u8,
        output: *mut u8,
        combine: impl Fn(*const u8, *const u8, *mut u8),
    ) -> Option<()> {
        // SAFETY: the caller vouches for `input`, and the room is as long.
        self.offer(slot, slot.len, |room| unsafe { copy(input, room, slot.len) })?;
        self.hear_all(slot)?;
        fold_notes(slot, output, combine);
        self.close(slot)
    }

    #[inline(never)]
    unsafe fn contribute_on_stage(self, slot: Slot<'_>, data: *const u8) -> Option<()> {
        // SAFETY: the caller vouches for `data`, and the room is as long.
        self.offer(slot, slot.len, |room| unsafe { copy(data, room, slot.len) })?;
        self.close(slot)
    }

    #[inline(always)]
    fn hand_over(&self, spot: Spot) -> Option<()> {
        self.board.early.set(Some(spot));
        None
    }

    #[inline(always)]
    unsafe fn contribute(&self, slot: Slot<'_>, data: *const u8) -> Option<()> {
        // SAFETY: the caller vouches for `data`, and the note is free.
        unsafe {
            if slot.suits_slips() {
                slot.write_word(word_at(data, slot.len), 0);
            } else if slot.len > NOTE_BYTES {
                return Self { ..*self }.contribute_on_stage(slot, data);
            } else {
                copy(data, slot.note(), slot.len);
                slot.write_note(0, 0);
            }
        }
        self.finish_and_ring(slot);
        Some(())
    }

    #[inline(always)]
    fn hear_partner(&self, slot: Slot<'_>) -> Option<u64> {
        let word = self.look_for(
            slot,
            slot.rank() ^ 1,
            #[inline(always)]
            || slot.partners_word(),
        )?;
        slot.settle();
        Some(word)
    }

    #[inline(always)]
    pub(super) fn hear_all(&self, slot: Slot<'_>) -> Option<()> {
        for rank in 0..slot.size() {
            if rank != slot.rank() {
                self.hear(slot, rank)?;
            }
        }
        slot.settle();
        Some(())
    }

    #[inline(always)]
    pub(super) fn hear(&self, slot: Slot<'_>, rank: usize) -> Option<()> {
        self.look_for(
            slot,
            rank,
            #[inline(always)]
            || slot.agrees_with(rank).then_some(()),
        )
    }

    #[inline(always)]
    fn look_for<T>(&self, slot: Slot<'_>, rank: usize, look: impl Fn() -> Option<T> + Copy) -> Option<T> {
        let found = self.engine.glance_for(look);
        if found.is_some() {
            return found;
        }
        let (channel, ticket) = self.blocking?;
        await_post(self.engine, channel, ticket, slot, rank);
        look()
    }

    /// One ring tells both of the post and of the end. A sleeper in a meeting could not have gone on any sooner.
    #[inline(always)]
    fn finish_and_ring(&self, slot: Slot<'_>) {
        self.board.round.set(slot.number);
        slot.leave_quietly();
        slot.ring();
    }

    #[inline(always)]
    pub(super) fn finish(&self, slot: Slot<'_>) -> Option<()> {
        self.board.round.set(slot.number);
        slot.leave();
        Some(())
    }
}

/// Ends early after any loss, which the long way will meet again and explain.
#[inline(never)]
fn await_post(engine: &Engine, channel: &Channel, ticket: Ticket, slot: Slot<'_>, rank: usize) {
    let envelope = Envelope { context: ticket.context, source: rank as i32, tag: ticket.tag };
    let is_over = || slot.post_of(rank).is_some() || engine.has_losses();
    let _ = engine.wait_for_flag(channel.local().peer(rank), envelope, is_over);
}

#[inline(always)]
fn fold_pair(slot: Slot<'_>, own: u64, other: u64, output: *mut u8, combine: impl Fn(*const u8, *const u8, *mut u8)) {
    let [left, right] = if slot.rank() == 0 { [own, other] } else { [other, own] };
    combine((&raw const left).cast(), (&raw const right).cast(), output);
}

#[inline(always)]
fn fold_notes(slot: Slot<'_>, output: *mut u8, combine: impl Fn(*const u8, *const u8, *mut u8)) {
    let mut left = slot.room_of(0, slot.len);
    for rank in 1..slot.size() {
        combine(left, slot.room_of(rank, slot.len), output);
        left = output;
    }
}

/// `len` must not exceed a word.
#[inline(always)]
unsafe fn word_at(address: *const u8, len: usize) -> u64 {
    // SAFETY: the caller vouches for `len` bytes.
    unsafe {
        if len == size_of::<u64>() {
            return address.cast::<u64>().read_unaligned();
        }
        u64::from_le(match len {
            4 => u32::from_le(address.cast::<u32>().read_unaligned()).into(),
            _ => (0..len).fold(0, |word, at| word | u64::from(*address.add(at)) << (8 * at)),
        })
    }
}

#[inline(always)]
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller vouches for `len` bytes at both.
    unsafe { Buffer::bytes(to, len).unpack(0, from, len) }
}
