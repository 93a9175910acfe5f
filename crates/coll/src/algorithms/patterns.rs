//! Patterns of transfers that several operations are built from. Empty blocks are not sent.

use std::ops::Range;

use tutti_datatype::Buffer;

use super::segments;
use crate::Call;
use crate::call::Batch;

/// Sends a block to each of `ranks`, with a bounded number in flight.
pub async fn fan_out(call: &Call<'_>, ranks: impl Iterator<Item = usize>, block: impl Fn(usize) -> Buffer) {
    let mut batch = Batch::new();
    for rank in ranks {
        let buffer = block(rank);
        if !buffer.is_empty() {
            call.send_in(&mut batch, rank, &buffer);
        }
        if batch.len() == call.selection().window {
            call.complete_all(&mut batch).await;
        }
    }
    call.complete_all(&mut batch).await;
}

/// Receives a block from each of `ranks`, with a bounded number in flight.
pub async fn fan_in(call: &Call<'_>, ranks: impl Iterator<Item = usize>, block: impl Fn(usize) -> Buffer) {
    let mut batch = Batch::new();
    for rank in ranks {
        let buffer = block(rank);
        if !buffer.is_empty() {
            batch.push(call.start_receive(rank, &buffer));
        }
        if batch.len() == call.selection().window {
            call.complete_all(&mut batch).await;
        }
    }
    call.complete_all(&mut batch).await;
}

/// Swaps blocks with every other rank, `window` ranks at a time. `meanwhile` runs once the first sends are under way.
pub async fn swap_with_all(
    call: &Call<'_>,
    window: usize,
    outgoing: impl Fn(usize) -> Buffer,
    incoming: impl Fn(usize) -> Buffer,
    meanwhile: impl FnOnce(),
) {
    let (mut batch, mut meanwhile) = (Batch::new(), Some(meanwhile));
    for rounds in segments(rounds(call), window) {
        for partner in partners(call, rounds.clone()) {
            let buffer = outgoing(partner);
            if !buffer.is_empty() {
                call.send_in(&mut batch, partner, &buffer);
            }
        }
        if let Some(work) = meanwhile.take() {
            work();
        }
        // The last receive is awaited directly, which saves a blocking call its request.
        let mut last = None;
        for partner in partners(call, rounds) {
            let buffer = incoming(partner);
            if !buffer.is_empty()
                && let Some((earlier, buffer)) = last.replace((partner, buffer))
            {
                batch.push(call.start_receive(earlier, &buffer));
            }
        }
        if let Some((partner, buffer)) = &last {
            call.receive(*partner, buffer).await;
        }
        call.complete_all(&mut batch).await;
    }
}

/// How many rounds it takes for every rank to meet every other.
#[inline]
pub fn rounds(call: &Call<'_>) -> usize {
    call.size().max(call.local_size())
}

/// Whom this rank meets in some rounds: two ranks meet in the round that is their sum, modulo the number of rounds.
///
/// Both partners name the same round, so ranks may group the rounds differently without deadlock.
#[inline]
pub fn partners(call: &Call<'_>, chosen: Range<usize>) -> impl Iterator<Item = usize> {
    let (rank, rounds) = (call.rank(), rounds(call));
    chosen
        .map(move |round| if round < rank { round + rounds - rank } else { round - rank })
        .filter(move |&partner| if call.is_inter() { partner < call.size() } else { partner != rank })
}

/// Gives every rank all blocks, when each starts with its own: p - 1 rounds between neighbours.
pub async fn circulate(call: &Call<'_>, block: impl Fn(usize) -> Buffer) {
    for step in 1..call.size() {
        call.exchange(call.ahead(1), &block(call.behind(step - 1)), call.behind(1), &block(call.behind(step))).await;
    }
}
