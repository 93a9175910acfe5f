//! `xhc` on one level, for short data: everybody posts, and reads the posts that it needs.
//!
//! That is one trip of a cache line, and one context switch for each rank where they outnumber the cores.

use tutti_datatype::Buffer;

use super::{NOTE_BYTES, Round};
use crate::Combine;
use crate::components::operation::Operation;
use crate::reduction::Vector;

/// With more, rank 0 reads all posts and the others read its result, so that the work grows only with the ranks.
pub(super) const MOST_RANKS_READING_ALL: usize = 32;

/// Whether the data may exceed a note, and go through the stage.
pub fn may_stage(round: &Round<'_>) -> bool {
    round.size() <= MOST_RANKS_READING_ALL && round.has_stage()
}

/// Serves a barrier, a broadcast or a reduction.
pub async fn run(round: &Round<'_>, operation: &Operation<'_>) -> Option<()> {
    round.prepare().await?;
    count_transfers(round, operation);
    match operation {
        Operation::Bcast { buffer, root } => bcast(round, buffer, *root).await,
        Operation::Reduce { reduction, root } => reduce(round, reduction.input(), reduction.output(), *root).await,
        Operation::Allreduce(reduction) => allreduce(round, reduction.input(), reduction.output()).await,
        _ => barrier(round).await,
    }
}

/// Tells a tool whose posts this member reads.
fn count_transfers(round: &Round<'_>, operation: &Operation<'_>) {
    let everyone = 0..round.size();
    let writers = match *operation {
        _ if round.call().engine().meter().is_none() => return,
        Operation::Bcast { root, .. } => root..root + 1,
        Operation::Reduce { root, .. } if root != round.rank() => return,
        Operation::Reduce { .. } => everyone,
        _ if round.size() <= MOST_RANKS_READING_ALL || round.rank() == 0 => everyone,
        _ => 0..1,
    };
    writers.for_each(|writer| round.plan().count(round.call(), writer, round.len));
}

async fn barrier(round: &Round<'_>) -> Option<()> {
    if round.size() == 2 {
        return swap(round, 0).await.map(drop);
    } else if round.size() <= MOST_RANKS_READING_ALL {
        return meet(round).await;
    } else if round.rank() == 0 {
        round.listen_to_all().await?;
        round.post();
        return Some(());
    }
    round.hear(0).await.map(drop)
}

/// Only the root posts, unless the call fails.
async fn bcast(round: &Round<'_>, buffer: &Buffer, root: usize) -> Option<()> {
    if round.rank() == root {
        contribute(round, buffer).await?;
    } else if round.suits_slips() {
        let word = round.listen_to_partner().await?;
        // SAFETY: the word holds as many bytes as the buffer.
        unsafe { buffer.unpack(0, (&raw const word).cast(), buffer.len()) };
    } else {
        round.listen(root).await?;
        // SAFETY: the root has posted as many bytes as the buffer holds.
        unsafe { buffer.unpack(0, round.room_of(root, round.len), buffer.len()) };
    }
    Some(())
}

async fn reduce<'a, C: Combine>(
    round: &Round<'a>,
    input: Vector<'a, C>,
    output: Vector<'a, C>,
    root: usize,
) -> Option<()> {
    if round.rank() != root {
        contribute(round, &input.buffer()).await?;
    } else if round.suits_slips() {
        let (own, other) = (word_of(&input.buffer()), round.listen_to_partner().await?);
        fold_pair(round, own, other, output);
    } else {
        fill_room(round, &input.buffer()).await?;
        if round.len > NOTE_BYTES {
            // The note says where the data is.
            round.post();
        }
        round.listen_to_all().await?;
        fold_notes(round, output);
    }
    Some(())
}

async fn allreduce<'a, C: Combine>(round: &Round<'a>, input: Vector<'a, C>, output: Vector<'a, C>) -> Option<()> {
    if round.suits_slips() {
        let own = word_of(&input.buffer());
        let other = swap(round, own).await?;
        fold_pair(round, own, other, output);
        return Some(());
    }
    fill_room(round, &input.buffer()).await?;
    if round.size() <= MOST_RANKS_READING_ALL {
        meet(round).await?;
        fold_notes(round, output);
    } else if round.rank() == 0 {
        round.listen_to_all().await?;
        fold_notes(round, output);
        contribute(round, &output.buffer()).await?;
    } else {
        let result = round.hear(0).await?.note;
        // SAFETY: rank 0 has posted as many bytes as the output holds.
        unsafe { output.buffer().unpack(0, result, output.bytes()) };
    }
    Some(())
}

/// Posts, and hears everybody. No sleeper can go on before the last has come, so a blocking call rings only then.
async fn meet(round: &Round<'_>) -> Option<()> {
    if !round.has_posted() {
        round.post_quietly();
    }
    if !round.call().is_blocking() {
        round.ring();
    }
    round.listen_to_all().await?;
    if round.call().is_blocking() {
        round.ring();
    }
    Some(())
}

async fn swap(round: &Round<'_>, own: u64) -> Option<u64> {
    if !round.has_posted() {
        round.post_word_quietly(own);
    }
    round.ring();
    round.listen_to_partner().await
}

async fn contribute(round: &Round<'_>, buffer: &Buffer) -> Option<()> {
    if round.suits_slips() {
        round.post_word_quietly(word_of(buffer));
    } else {
        fill_room(round, buffer).await?;
        round.post_quietly();
    }
    round.ring();
    Some(())
}

fn word_of(buffer: &Buffer) -> u64 {
    let mut word = 0;
    assert!(buffer.len() <= size_of::<u64>());
    // SAFETY: the word has room.
    unsafe { buffer.pack(0, (&raw mut word).cast(), buffer.len()) };
    word
}

/// Unless a shortcut has.
async fn fill_room(round: &Round<'_>, buffer: &Buffer) -> Option<()> {
    if !round.has_posted() {
        let room = round.room(buffer.len()).await?;
        // SAFETY: the room is free, and long enough.
        unsafe { buffer.pack(0, room, buffer.len()) };
    }
    Some(())
}

fn fold_pair<'a, C: Combine>(round: &Round<'a>, own: u64, other: u64, output: Vector<'a, C>) {
    let words = if round.rank() == 0 { [own, other] } else { [other, own] };
    fold(round, 2, |rank| (&raw const words[rank]).cast(), output);
}

fn fold_notes<'a, C: Combine>(round: &Round<'a>, output: Vector<'a, C>) {
    fold(round, round.size(), |rank| round.room_of(rank, round.len), output);
}

/// Combines the packed operands of `ranks` in rank order, so that all get the same bits.
fn fold<'a, C: Combine>(round: &Round<'a>, ranks: usize, operand: impl Fn(usize) -> *const u8, output: Vector<'a, C>) {
    if !output.is_packed() {
        return fold_spread(round, ranks, &operand, output);
    }
    // SAFETY: each operand is a whole vector, aligned, and stays until the round ends.
    let operand = |rank| unsafe { output.like_at(operand(rank)) };
    output.combine(operand(0), operand(1));
    (2..ranks).for_each(|rank| output.combine(output, operand(rank)));
}

fn fold_spread<'a, C: Combine>(
    round: &Round<'a>,
    ranks: usize,
    operand: &dyn Fn(usize) -> *const u8,
    output: Vector<'a, C>,
) {
    let slots = output.slots(round.call(), 1, output.count);
    let spare = slots.get(0, output.count);
    // SAFETY: each operand holds the packed bytes of a whole vector.
    let unpack = |rank, vector: Vector<'a, C>| unsafe { vector.buffer().unpack(0, operand(rank), vector.bytes()) };
    unpack(0, output);
    for rank in 1..ranks {
        unpack(rank, spare);
        output.combine(output, spare);
    }
}
