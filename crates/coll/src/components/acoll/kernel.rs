//! Blocks that the kernel copies from one rank's memory to another's.
//!
//! The taker fetches them. In a gather or scatter on two ranks that would leave one of them idle, so the taker posts
//! an [`Invitation`], and the source delivers the block's tail meanwhile. Larger groups do without: a root that lost
//! one rank would return while another still wrote to its buffer.

use tutti_datatype::Buffer;

use super::stream::{DELIVERED, NONE_TAKEN, TAKEN};
use super::trade::{Side, Trade};
use crate::board::Round;

/// Below this, a second call of the kernel costs more than sharing the work gains.
const LEAST_SHARED_BYTES: usize = 64 << 10;

/// The note of a rank that only takes. Its length is 0 if the block is not one run.
#[derive(Clone, Copy)]
#[repr(C)]
struct Invitation {
    address: usize,
    len: usize,
}

/// For a rank that offers nothing, before it posts.
#[inline]
pub fn invite(round: &Round<'_>, trade: &Trade<'_>) {
    if round.size() == 2 {
        let block = trade.incoming.block(round.rank() ^ 1);
        let (address, len) = block.contiguous().map_or((0, 0), |start| (start as usize, block.len()));
        // SAFETY: the note is this member's, free, and aligned.
        unsafe { round.note().cast::<Invitation>().write(Invitation { address, len }) };
    }
}

/// Writes the tail of this rank's exposed block to its taker, if it is invited to.
pub async fn deliver(round: &Round<'_>, trade: &Trade<'_>) -> Option<()> {
    if !is_one_way_between_two(round, trade) {
        return Some(());
    }
    let (call, taker) = (round.call(), round.rank() ^ 1);
    let block = trade.outgoing.block(taker);
    let head = head_len(trade, block.len());
    if let Some(start) = block.contiguous().filter(|_| head < block.len() && !call.has_failed()) {
        // SAFETY: the taker has posted an invitation, and leaves its note alone.
        let Invitation { address, len } = unsafe { round.hear(taker).await?.note.cast::<Invitation>().read() };
        // SAFETY: both blocks have that length, and the taker stays in the call until this rank raises `TAKEN`.
        let copy =
            || unsafe { call.engine().copy_to_peer(call.peer(taker), address + head, start.add(head), len - head) };
        if len == block.len() && copy() {
            round.raise(DELIVERED, 1);
        }
    }
    Some(())
}

/// Gives whether `block` is now filled from `address` in `source`.
pub async fn fetch(
    round: &Round<'_>,
    trade: &Trade<'_>,
    source: usize,
    address: usize,
    block: &Buffer,
) -> Option<bool> {
    let Some(start) = block.contiguous() else { return Some(false) };
    let (engine, peer) = (round.call().engine(), round.call().peer(source));
    let copy = |from, to: usize| {
        // SAFETY: the block is one run, and the range lies in it.
        from == to || unsafe { engine.copy_from_peer(peer, address + from, start.add(from), to - from) }
    };
    let head = if is_one_way_between_two(round, trade) { head_len(trade, block.len()) } else { block.len() };
    let mut is_filled = copy(0, head);
    if head < block.len() {
        round.reach(source, TAKEN, NONE_TAKEN).await?;
        is_filled = is_filled && (round.count(source, DELIVERED) == 1 || copy(head, block.len()));
    }
    // A source that has failed meanwhile has not kept its block.
    round.hear(source).await.map(|_| is_filled)
}

fn is_one_way_between_two(round: &Round<'_>, trade: &Trade<'_>) -> bool {
    round.size() == 2 && (matches!(trade.outgoing, Side::Nobody) || matches!(trade.incoming, Side::Nobody))
}

/// How much the taker fetches. The root does less of the work, as it has its own block to copy too.
fn head_len(trade: &Trade<'_>, len: usize) -> usize {
    let at_root = if len < LEAST_SHARED_BYTES { 0 } else { (len / 4).next_multiple_of(4096) };
    let is_scatter = trade.is_personal;
    if is_scatter { len - at_root } else { at_root }
}
