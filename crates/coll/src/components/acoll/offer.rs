//! What a rank posts when the others cannot know how its blocks travel.
//!
//! The note has a [`Head`], and an [`Entry`] for each block if there is room; otherwise those start the stage. Then come
//! the packed blocks, in the note if they fit too, or the slots of a stream.

use super::trade::{Side, Trade};
use super::{SLOTS, Way, are_short, chunk_len};
use crate::board::{NOTE_BYTES, Round};

/// With more, one copy into the stage and plain copies out cost less than a kernel copy for each reader.
const MOST_READERS_OF_ONE_BLOCK: usize = 2;

#[derive(Clone, Copy)]
#[repr(C)]
struct Head {
    way: Way,
    is_staged: bool,
    /// The room for each block in a slot.
    stride: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    len: usize,
    /// Where a packed block is among the data, or the address of an exposed one.
    at: usize,
}

/// An offer, as the rank that makes it or one that has heard it sees it.
#[derive(Clone, Copy)]
pub struct Offer {
    pub way: Way,
    entries: *mut Entry,
    data: *mut u8,
    blocks: usize,
    stride: usize,
}

impl Offer {
    /// Writes all but the chunks of a stream. An exposed offer has slots too, since the kernel may refuse a taker.
    #[inline]
    pub async fn make(round: &Round<'_>, trade: &Trade<'_>) -> Option<Self> {
        let blocks = trade.blocks_per_offer(round);
        let (mut longest, mut total, mut are_runs) = (0, 0, true);
        for block in (0..blocks).map(|index| trade.offered(round, index)) {
            (longest, total) = (longest.max(block.len()), total + block.len());
            are_runs &= block.contiguous().is_some();
        }
        // Blocks that are replaced go in step, so that none arrives before what it replaces has left.
        let (way, stride, data_len) = if total == 0 || (are_short(round, longest, total) && !trade.overwrites) {
            (Way::Packed, 0, total)
        } else {
            let chunk = chunk_len(round, blocks);
            let way = if are_runs && suits_kernel(round, trade, longest, chunk) { Way::Exposed } else { Way::Streamed };
            (way, longest.min(chunk), longest.div_ceil(chunk).min(SLOTS) * longest.min(chunk) * blocks)
        };
        let is_staged = way != Way::Packed || size_of::<Head>() + table_len(blocks) + data_len > NOTE_BYTES;
        let stage = if is_staged { round.claim(staged_table_len(blocks) + data_len).await? } else { round.note() };
        // SAFETY: the note is this member's, free, and aligned.
        unsafe { round.note().cast::<Head>().write(Head { way, is_staged, stride: stride as u32 }) };
        let (offer, mut offset) = (Self::at(round.note(), stage, blocks), 0);
        for index in 0..blocks {
            let block = trade.offered(round, index);
            let at = if way == Way::Packed { offset } else { block.contiguous().map_or(0, |start| start as usize) };
            // SAFETY: there is room for an entry for each block, and for all that are packed.
            unsafe {
                offer.entries.add(index).write(Entry { len: block.len(), at });
                if way == Way::Packed {
                    block.pack(0, offer.data.add(offset), block.len());
                }
            }
            offset += block.len();
        }
        Some(offer)
    }

    #[inline]
    pub async fn hear(round: &Round<'_>, trade: &Trade<'_>, source: usize) -> Option<Self> {
        let posted = round.hear(source).await?;
        Some(Self::at(posted.note.cast_mut(), posted.stage, trade.blocks_per_offer(round)))
    }

    #[inline]
    pub fn len(&self, index: usize) -> usize {
        self.entry(index).len
    }

    #[inline]
    pub fn packed(&self, index: usize) -> *const u8 {
        self.data.wrapping_add(self.entry(index).at)
    }

    /// In the memory of the rank that offers.
    pub fn address(&self, index: usize) -> usize {
        self.entry(index).at
    }

    /// Where a block's chunk is in a step of the stream.
    pub fn slot(&self, index: usize, step: usize) -> *mut u8 {
        self.data.wrapping_add((step % SLOTS * self.blocks + index) * self.stride)
    }

    #[inline]
    fn at(note: *mut u8, stage: *mut u8, blocks: usize) -> Self {
        // SAFETY: the note's member has written a head, and leaves it alone for the rest of the round.
        let Head { way, is_staged, stride } = unsafe { note.cast::<Head>().read() };
        let entries = if staged_table_len(blocks) == 0 { note.wrapping_add(size_of::<Head>()) } else { stage };
        let data = match is_staged {
            true => stage.wrapping_add(staged_table_len(blocks)),
            false => entries.wrapping_add(table_len(blocks)),
        };
        Self { way, entries: entries.cast(), data, blocks, stride: stride as usize }
    }

    #[inline]
    fn entry(&self, index: usize) -> Entry {
        assert!(index < self.blocks);
        // SAFETY: there is an entry for each block, which stays for the rest of the round.
        unsafe { self.entries.add(index).read() }
    }
}

/// A rank whose blocks the kernel copies must wait for its takers, which costs a context switch if cores are scarce.
fn suits_kernel(round: &Round<'_>, trade: &Trade<'_>, longest: usize, chunk: usize) -> bool {
    let engine = round.call().engine();
    let readers = if matches!(trade.outgoing, Side::Same(_)) { round.size() - 1 } else { 1 };
    engine.allows_single_copy()
        && !trade.overwrites
        && readers <= MOST_READERS_OF_ONE_BLOCK
        && (!engine.is_crowded() || longest > chunk)
}

#[inline(always)]
fn table_len(blocks: usize) -> usize {
    blocks * size_of::<Entry>()
}

#[inline(always)]
fn staged_table_len(blocks: usize) -> usize {
    if size_of::<Head>() + table_len(blocks) <= NOTE_BYTES { 0 } else { table_len(blocks).next_multiple_of(64) }
}
