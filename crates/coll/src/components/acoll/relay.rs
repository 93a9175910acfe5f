//! Allgather over a hierarchy, in which a block enters each group once.
//!
//! Every rank's stage has a place for a chunk of every block. Leaders collect those of their groups there, the highest
//! read each other's, and the rest read their leader's.

use std::ops::Range;
use std::ptr;

use tutti_datatype::Buffer;

use super::stream::piece;
use super::trade::{check_own, require_len};
use super::{SLOTS, agree, are_short, chunk_len};
use crate::board::{NOTE_BYTES, Round};
use crate::components::operation::Layout;
use crate::locality::{Hierarchy, Rung};

/// The flag that counts the steps for which a rank has the chunks of all beneath it.
const COLLECTED: usize = 0;
/// The flag that counts the steps for which a leader has all chunks.
const COMPLETE: usize = 1;
/// So few read each other's notes sooner than a leader could pass them on.
const MOST_RANKS_READING_ALL: usize = 8;

struct Relay<'a> {
    round: &'a Round<'a>,
    hierarchy: &'a Hierarchy,
    /// By place, each with its offset in a slot.
    blocks: Vec<(Buffer, usize)>,
    chunk: usize,
    slot_len: usize,
    stage: *mut u8,
    /// Whether others get chunks from this rank besides its own.
    leads: bool,
}

/// The answer is the same on all ranks whose posts agree.
#[inline(always)]
pub fn suits(round: &Round<'_>, receive: Layout<'_>) -> bool {
    let is_tiny = || round.size() <= MOST_RANKS_READING_ALL && receive.even_len().is_some_and(|len| len <= NOTE_BYTES);
    !round.plan().acoll().hierarchy.is_flat() && !is_tiny() && round.has_stage()
}

/// Gives the algorithm's name. `None` without a failure means that the ranks have other counts.
pub async fn allgather(round: &Round<'_>, send: Option<&Buffer>, receive: Layout<'_>) -> Option<&'static str> {
    let (hierarchy, size, own) = (&*round.plan().acoll().hierarchy, round.size(), receive.block(round.rank()));
    let (sent, is_even) = (send.unwrap_or(&own).len(), receive.even_len().is_some());
    if is_even {
        require_len(round, sent, own.len())?;
    }
    let lengths = || (0..size).map(|rank| receive.block(rank).len());
    let longest = lengths().max().unwrap_or(0);
    let chunk = if are_short(round, longest, receive.total(size)) { longest.max(1) } else { chunk_len(round, size) };
    let (steps, mut slot_len) = (longest.div_ceil(chunk), 0);
    let lay_out = |place| {
        let (block, offset) = (receive.block(hierarchy.rank_at(place)), slot_len);
        slot_len += block.len().min(chunk);
        (block, offset)
    };
    let blocks = (0..size).map(lay_out).collect();
    let stage = round.claim(steps.min(SLOTS) * slot_len).await?;
    if !is_even {
        agree(round, lengths()).await?;
    }
    send.inspect(|send| send.copy_to(&own));
    let highest = hierarchy.climb(round.rank(), 0).next_back().expect("a hierarchy has a level");
    let relay =
        Relay { round, hierarchy, blocks, chunk, slot_len, stage, leads: highest.beneath(highest.seat).len() > 1 };
    // A rank starts a step only when all have begun the one before, so the slot before that is free.
    for step in 0..steps {
        relay.step(highest, step).await?;
    }
    check_own(round, sent, own.len(), is_even).map(|()| "relay")
}

impl Relay<'_> {
    async fn step(&self, highest: Rung<'_>, step: usize) -> Option<()> {
        let (round, done) = (self.round, step as u64 + 1);
        let place = self.hierarchy.place_of(round.rank());
        let (block, piece, offset) = self.chunk_at(place, step);
        // SAFETY: the piece lies in the block, and the claim has room for it there.
        unsafe { block.pack(piece.start, self.stage.add(offset), piece.len()) };
        for rung in self.hierarchy.climb(round.rank(), 0).take(highest.level) {
            self.collect(rung, step).await?;
        }
        round.raise(COLLECTED, done);
        if highest.level + 1 == self.hierarchy.depth() {
            self.collect(highest, step).await?;
        } else {
            let (stage, held) =
                (round.reach(highest.leader, COMPLETE, done).await?.stage, self.places(highest, highest.seat));
            self.take(highest.leader, stage, (0..held.start).chain(held.end..round.size()), step);
        }
        if self.leads {
            round.raise(COMPLETE, done);
            (0..round.size()).filter(|&other| other != place).for_each(|other| self.deliver(self.stage, other, step));
        }
        Some(())
    }

    /// Takes what the other members of a group have collected.
    async fn collect(&self, rung: Rung<'_>, step: usize) -> Option<()> {
        for seat in (rung.seat + 1..rung.len).chain(0..rung.seat) {
            let stage = self.round.reach(rung.member(seat), COLLECTED, step as u64 + 1).await?.stage;
            self.take(rung.member(seat), stage, self.places(rung, seat), step);
        }
        Some(())
    }

    fn take(&self, source: usize, stage: *const u8, places: impl Iterator<Item = usize>, step: usize) {
        let mut bytes = 0;
        for place in places {
            let (_, piece, offset) = self.chunk_at(place, step);
            if self.leads {
                // SAFETY: both claims are laid out alike, and the source has written this chunk.
                unsafe { ptr::copy_nonoverlapping(stage.add(offset), self.stage.add(offset), piece.len()) };
            } else {
                self.deliver(stage, place, step);
            }
            bytes += piece.len();
        }
        self.round.plan().count(self.round.call(), source, bytes);
    }

    fn deliver(&self, stage: *const u8, place: usize, step: usize) {
        let (block, piece, offset) = self.chunk_at(place, step);
        // SAFETY: the piece lies in the block, and that stage has the chunk.
        unsafe { block.unpack(piece.start, stage.add(offset), piece.len()) };
    }

    /// A block, its part in this step, and where that is in a stage.
    fn chunk_at(&self, place: usize, step: usize) -> (&Buffer, Range<usize>, usize) {
        let (block, offset) = &self.blocks[place];
        (block, piece(block.len(), self.chunk, step), step % SLOTS * self.slot_len + offset)
    }

    /// Those of the ranks that a member speaks for.
    fn places(&self, rung: Rung<'_>, seat: usize) -> Range<usize> {
        let ranks = rung.beneath(seat);
        let first = self.hierarchy.place_of(ranks[0] as usize);
        first..first + ranks.len()
    }
}
