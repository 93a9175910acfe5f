//! Passes long blocks through the stage. In each step a rank writes a chunk of each, and then reads one of each.

use std::ops::Range;

use tutti_datatype::Buffer;

use super::offer::Offer;
use super::trade::Trade;
use super::{SLOTS, chunk_len};
use crate::board::Round;

/// The flag that counts the steps whose chunks a rank has written.
pub const WRITTEN: usize = 0;
/// The flag that counts the steps whose chunks it has read, from `NONE_TAKEN`.
pub const TAKEN: usize = 1;
/// The flag that is 1 if it wants exposed blocks as a stream.
pub const REFUSED: usize = 2;
/// It has heard its sources, and is done with their own memory.
pub const NONE_TAKEN: u64 = 1;
pub const ALL_TAKEN: u64 = u64::MAX;

pub struct Outflow {
    offer: Offer,
    takers: Vec<usize>,
    /// In steps.
    written: usize,
}

pub struct Inflow {
    pub source: usize,
    pub offer: Offer,
    /// No longer than what the source offers.
    pub block: Buffer,
}

impl Outflow {
    pub fn new(offer: Offer, takers: Vec<usize>) -> Self {
        Self { offer, takers, written: 0 }
    }

    /// For all takers. The first chunks go with the post.
    #[inline(never)]
    pub fn start(round: &Round<'_>, trade: &Trade<'_>, offer: Offer) -> Self {
        let mut outflow = Self::new(offer, trade.outgoing.partners(round).map(|(taker, _)| taker).collect());
        outflow.write(round, trade, chunk_len(round, trade.blocks_per_offer(round)));
        outflow
    }

    fn len_for(&self, round: &Round<'_>, trade: &Trade<'_>, taker: usize) -> usize {
        self.offer.len(trade.index(round, round.rank(), taker))
    }

    /// Waits until the slot of the next step is free.
    async fn await_slot(&self, round: &Round<'_>, trade: &Trade<'_>, chunk: usize) -> Option<()> {
        if let Some(earlier) = self.written.checked_sub(SLOTS) {
            for &taker in self.takers.iter().filter(|&&taker| self.len_for(round, trade, taker) > self.written * chunk)
            {
                round.reach(taker, TAKEN, taken_after(earlier)).await?;
            }
        }
        Some(())
    }

    fn write(&mut self, round: &Round<'_>, trade: &Trade<'_>, chunk: usize) {
        for &taker in self.takers.iter().take(trade.blocks_per_offer(round)) {
            let (block, index) = (trade.outgoing.block(taker), trade.index(round, round.rank(), taker));
            let piece = piece(block.len(), chunk, self.written);
            // SAFETY: the piece lies in the block, and its slot is free and has room.
            unsafe { block.pack(piece.start, self.offer.slot(index, self.written), piece.len()) };
        }
        self.written += 1;
        round.raise(WRITTEN, self.written as u64);
    }
}

pub async fn flow(
    round: &Round<'_>,
    trade: &Trade<'_>,
    mut outflow: Option<Outflow>,
    inflows: &[Inflow],
) -> Option<()> {
    let chunk = chunk_len(round, trade.blocks_per_offer(round));
    let longest_of = |outflow: &Outflow| outflow.takers.iter().map(|&taker| outflow.len_for(round, trade, taker)).max();
    let writes = outflow.as_ref().and_then(longest_of).unwrap_or(0).div_ceil(chunk);
    let reads = inflows.iter().map(|inflow| inflow.block.len()).max().unwrap_or(0).div_ceil(chunk);
    for step in 0..writes.max(reads) {
        if let Some(outflow) = outflow.as_mut().filter(|outflow| step < writes && outflow.written == step) {
            outflow.await_slot(round, trade, chunk).await?;
            outflow.write(round, trade, chunk);
        }
        for Inflow { source, offer, block } in inflows.iter().filter(|inflow| inflow.block.len() > step * chunk) {
            round.reach(*source, WRITTEN, step as u64 + 1).await?;
            let (piece, index) = (piece(block.len(), chunk, step), trade.index(round, *source, round.rank()));
            // SAFETY: the piece lies in the block, and the source has written at least as much.
            unsafe { block.unpack(piece.start, offer.slot(index, step), piece.len()) };
            round.plan().count(round.call(), *source, piece.len());
        }
        if step < reads {
            round.raise(TAKEN, if step + 1 == reads { ALL_TAKEN } else { taken_after(step) });
        }
    }
    Some(())
}

/// The part of `0..len` that moves in a step, which is empty once all has.
#[inline(always)]
pub fn piece(len: usize, chunk: usize, step: usize) -> Range<usize> {
    len.min(step * chunk)..len.min((step + 1) * chunk)
}

fn taken_after(step: usize) -> u64 {
    NONE_TAKEN + step as u64 + 1
}
