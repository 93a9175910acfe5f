//! Reduce-scatter. Each rank combines its operands straight from where the others offer them, in rank order.

use super::short::room;
use super::stream::{WRITTEN, piece};
use super::{MOST_CLAIMED, SLOTS, Way, agree, are_short, chunk_len};
use crate::board::{NOTE_BYTES, Round};
use crate::components::operation::AnyReduction;
use crate::reduction::Vector;
use crate::{Combine, Shares};

type AnyVector<'a> = Vector<'a, &'a dyn Combine>;

/// Gives the algorithm's name. `None` without a failure declines the call.
pub async fn scatter<'a>(round: &Round<'a>, reduction: &'a AnyReduction<'a>, shares: &Shares) -> Option<&'static str> {
    let (input, rank, size) = (reduction.input(), round.rank(), round.size());
    let (element, counts) = (reduction.datatype().size(), || (0..size).map(|rank| shares.of(rank).len()));
    let (longest, total) = (counts().max().unwrap_or(0), input.bytes());
    let is_whole = total <= NOTE_BYTES || are_short(round, longest * element, total);
    let chunk = if is_whole { longest } else { (chunk_len(round, size) / element).max(1) };
    let (steps, slot_len) = (longest.div_ceil(chunk), counts().map(|count| count.min(chunk) * element).sum::<usize>());
    let digested = counts().chain([element]);
    if total > NOTE_BYTES && (!round.has_stage() || steps.min(SLOTS) * slot_len > MOST_CLAIMED) {
        return agree(round, digested).await.and(None);
    }
    // The note is for all of the input or for the digest, however small the slots are.
    let room_len = if total > NOTE_BYTES { (steps.min(SLOTS) * slot_len).max(NOTE_BYTES + 1) } else { total };
    let own_room = room(round, room_len).await?;
    // In place, the result replaces the shares of lower ranks, and may reach into this rank's own.
    let is_own_aside = rank > 0 && reduction.output().is(input);
    let part = |taker, step| input.part(shares.of(taker)).part(piece(shares.of(taker).len(), chunk, step));

    // A rank starts a step only when all have begun the one before, so the slot before that is free.
    for step in 0..steps {
        let (mut offset, mut own_offset) = (step % SLOTS * slot_len, 0);
        for taker in 0..size {
            if taker == rank {
                own_offset = offset;
            }
            if taker != rank || is_own_aside {
                let part = part(taker, step).buffer();
                // SAFETY: the slot is free, and has room for a chunk of each share.
                unsafe { part.pack(0, own_room.add(offset), part.len()) };
            }
            offset += shares.of(taker).len().min(chunk) * element;
        }
        if step > 0 {
            round.raise(WRITTEN, step as u64);
            for source in round.call().others() {
                round.reach(source, WRITTEN, step as u64).await?;
            }
        } else if total > NOTE_BYTES {
            agree(round, digested.clone()).await?;
        } else {
            round.hear_all().await?;
        }
        let out = reduction.output().part(piece(shares.of(rank).len(), chunk, step));
        let own = (!is_own_aside).then(|| part(rank, step));
        fold(round, own, |source| round.room_of(source, room_len).wrapping_add(own_offset), out);
    }
    Some(if is_whole { Way::Packed } else { Way::Streamed }.name())
}

/// Sets `out` to the combination of all ranks' operands, which are `packed` unless this rank's is `own`.
#[inline]
fn fold<'a>(round: &Round<'a>, own: Option<AnyVector<'a>>, packed: impl Fn(usize) -> *const u8, out: AnyVector<'a>) {
    if out.count == 0 {
        return;
    }
    let slots = (!out.is_packed()).then(|| out.slots(round.call(), 1, out.count));
    let spare = slots.as_ref().map(|slots| slots.get(0, out.count));
    let operand = |rank, spare: Option<AnyVector<'a>>| {
        round.plan().count(round.call(), rank, out.bytes());
        match (own.filter(|_| rank == round.rank()), spare) {
            (Some(own), _) => own,
            // SAFETY: the operand holds the packed bytes of such a vector, aligned, until the step ends.
            (None, None) => unsafe { out.like_at(packed(rank)) },
            (None, Some(spare)) => {
                // SAFETY: as above.
                unsafe { spare.buffer().unpack(0, packed(rank), spare.bytes()) };
                spare
            }
        }
    };
    let mut left = operand(0, spare.and(Some(out)));
    for rank in 1..round.size() {
        out.combine(left, operand(rank, spare));
        left = out;
    }
}
