//! Short blocks of one length. Every rank knows where they are, so a post is the data and nothing else.
//!
//! The board's shortcut makes the same posts, and may have made this call's before it gave up.

use tutti_datatype::Buffer;

use super::are_short;
use super::trade::{check_own, is_personal, require_len};
use crate::board::{NOTE_BYTES, Round};
use crate::components::operation::{Layout, Operation, Rooted};

/// The length of each block, if the call can go this way. The answer is the same on all ranks that agree on it.
#[inline(always)]
pub fn block_len(round: &Round<'_>, operation: &Operation<'_>) -> Option<usize> {
    let len = match operation {
        Operation::Allgather { receive, .. } | Operation::Alltoall { receive, .. } => receive.even_len()?,
        Operation::Gather(rooted) | Operation::Scatter(rooted) => rooted.even_len()?,
        _ => return None,
    };
    let total = if is_personal(operation) { len * (round.size() - 1) } else { len };
    (are_short(round, len, total) && (total <= NOTE_BYTES || round.has_stage())).then_some(len)
}

#[inline(always)]
pub async fn run(round: &Round<'_>, operation: &Operation<'_>, len: usize) -> Option<()> {
    let (rank, all_len) = (round.rank(), len * (round.size() - 1));
    match *operation {
        Operation::Allgather { send, receive } => {
            let own = receive.block(rank);
            offer_one(round, send.unwrap_or(&own), len).await?;
            send.inspect(|send| send.copy_to(&own));
            take_all(round, receive, len, |_| 0).await
        }
        Operation::Alltoall { send, receive } => {
            offer_each(round, send.unwrap_or(receive), len).await?;
            send.inspect(|send| send.block(rank).copy_to(&receive.block(rank)));
            take_all(round, receive, all_len, |source| round.index_of(source, rank) * len).await
        }
        Operation::Gather(Rooted { own, all: Some(all), .. }) => {
            own.inspect(|own| own.copy_to(&all.block(rank)));
            take_all(round, all, len, |_| 0).await?;
            own.map_or(Some(()), |own| check_own(round, own.len(), len, true))
        }
        Operation::Scatter(Rooted { own, all: Some(all), .. }) => {
            offer_each(round, all, len).await?;
            own.inspect(|own| all.block(rank).copy_to(own));
            own.map_or(Some(()), |own| check_own(round, len, own.len(), true))
        }
        Operation::Gather(Rooted { own: Some(own), .. }) => offer_one(round, own, len).await,
        Operation::Scatter(Rooted { own: Some(own), root, .. }) => {
            round.listen(root).await?;
            take(round, root, all_len, round.index_of(root, rank) * len, own);
            Some(())
        }
        _ => unreachable!("a call with blocks of one length has a buffer"),
    }
}

/// Room for all that a rank offers.
#[inline(always)]
pub async fn room(round: &Round<'_>, total: usize) -> Option<*mut u8> {
    if total <= NOTE_BYTES { Some(round.note()) } else { round.claim(total).await }
}

#[inline(always)]
async fn offer_one(round: &Round<'_>, block: &Buffer, len: usize) -> Option<()> {
    require_len(round, block.len(), len)?;
    if round.has_posted() {
        return Some(());
    }
    let room = room(round, len).await?;
    // SAFETY: the block and the room both hold `len` bytes.
    unsafe { block.pack(0, room, len) };
    round.post();
    Some(())
}

#[inline(always)]
async fn offer_each(round: &Round<'_>, blocks: Layout<'_>, len: usize) -> Option<()> {
    require_len(round, blocks.total(1), len)?;
    if round.has_posted() {
        return Some(());
    }
    let room = room(round, len * (round.size() - 1)).await?;
    for (index, taker) in round.call().others().enumerate() {
        // SAFETY: each block holds `len` bytes, and the room as many for each other rank.
        unsafe { blocks.block(taker).pack(0, room.add(index * len), len) };
    }
    round.post();
    Some(())
}

/// Each other rank offers `total` bytes, among which this rank's are at `offset`.
#[inline(always)]
async fn take_all(round: &Round<'_>, blocks: Layout<'_>, total: usize, offset: impl Fn(usize) -> usize) -> Option<()> {
    round.hear_all().await?;
    round.call().others().for_each(|source| take(round, source, total, offset(source), &blocks.block(source)));
    Some(())
}

#[inline(always)]
fn take(round: &Round<'_>, source: usize, total: usize, offset: usize, block: &Buffer) {
    // SAFETY: the source has posted the same length, so its room holds such a block there.
    unsafe { block.unpack(0, round.room_of(source, total).add(offset), block.len()) };
    round.plan().count(round.call(), source, block.len());
}
