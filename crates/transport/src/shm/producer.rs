//! The sending end of a queue.

use std::sync::atomic::Ordering::{Relaxed, Release};

use tutti_sys::cache;

use super::queue::{CELLS, IN_A_CELL, IN_SHUTTLE, LEN_SHIFT, Pairing, Position, Queue, Slot};
use crate::{Header, INLINE_PAYLOAD, MAX_PAYLOAD};

/// Far enough that the reader does not take the line back before a burst of packets gets there.
const SLOTS_AHEAD: u32 = 16;
/// Of the ring's bytes after a payload, this many are claimed for the next one.
const BYTES_AHEAD: usize = 4 << 10;

pub struct Producer {
    queue: Queue,
    is_alone: bool,
    produced: Position,
    /// Read again only when the queue looks full, so the consumer's line mostly stays with the consumer.
    last_seen_consumed: Position,
    pairing: Pairing,
    /// The marks of what this end may write.
    held: u32,
    /// The mark of the cell that came last, which is the warmer one.
    newest_cell: u32,
}

impl Producer {
    /// # Safety
    /// `queue` must outlive the producer. If `is_alone`, it must be unused so far and have no other producer.
    pub unsafe fn new(queue: Queue, is_alone: bool) -> Self {
        let (produced, last_seen_consumed) = Default::default();
        Self { queue, is_alone, produced, last_seen_consumed, pairing: Pairing::NONE, held: 0, newest_cell: CELLS[0] }
    }

    #[inline(always)]
    pub fn is_alone(&self) -> bool {
        self.is_alone
    }

    pub fn queue(&self) -> Queue {
        self.queue
    }

    /// # Safety
    /// Once, when alone. The consumer must get the same pairing before it looks at a packet that is pushed from now on.
    pub unsafe fn pair(&mut self, pairing: Pairing) {
        (self.pairing, self.held) = (pairing, pairing.dowry());
    }

    /// # Safety
    /// `marks` must be what popping a packet of the opposite direction has given.
    #[inline(always)]
    pub unsafe fn hold(&mut self, marks: u32) {
        self.held |= marks;
        if marks & IN_A_CELL != 0 {
            self.newest_cell = marks & IN_A_CELL;
        }
    }

    #[inline(always)]
    pub fn holds_a_cell(&self) -> bool {
        self.held & IN_A_CELL != 0
    }

    /// Appends a packet whose `len` bytes of payload `fill` writes. Returns false if the queue is full.
    #[inline(always)]
    pub fn push(&mut self, from: u64, header: Header, len: usize, to_cell: bool, fill: impl FnOnce(*mut u8)) -> bool {
        debug_assert!(len <= MAX_PAYLOAD);
        let mut marks = self.held & IN_SHUTTLE;
        let mut len_in_queue = len;
        if len > INLINE_PAYLOAD {
            let cell = if self.held & self.newest_cell != 0 { self.newest_cell } else { self.held & IN_A_CELL };
            (marks, len_in_queue) = if to_cell && cell != 0 { (marks | cell, 0) } else { (0, len) };
        }
        let (slot, stamp, end): (*const Slot, _, _) = if marks & IN_SHUTTLE != 0 {
            let stamp = self.pairing.stamp(self.produced.packets);
            self.pairing.count_trip();
            (self.pairing.shuttle, stamp, self.produced)
        } else {
            let end = if self.is_alone { self.claim_alone(len_in_queue) } else { self.claim_among_others(len) };
            let Some(end) = end else { return false };
            (self.queue.slot(end.packets.wrapping_sub(1)), end.packets, end)
        };
        self.held ^= marks;
        // SAFETY: holding or claiming the slot makes it ours until it is stamped.
        unsafe {
            let slot = &*slot;
            fill(match len {
                ..=INLINE_PAYLOAD => slot.inline.get().cast(),
                _ if marks & IN_A_CELL != 0 => self.pairing.cell(marks),
                _ => self.queue.payload(end, len),
            });
            *slot.form.get() = marks | (len as u32) << LEN_SHIFT | u32::from(header.kind);
            // Word by word: a wider load of the header would stall until the store above has won its cache line.
            slot.words.get().cast::<u64>().write_volatile(header.words[0]);
            slot.words.get().cast::<u64>().add(1).write_volatile(header.words[1]);
            *slot.from.get() = from;
            slot.stamp.store(stamp, Release);
        }
        if marks & IN_SHUTTLE == 0 {
            cache::claim(self.queue.slot(end.packets.wrapping_add(SLOTS_AHEAD)));
            if len_in_queue > INLINE_PAYLOAD && len <= BYTES_AHEAD && self.is_alone {
                self.claim_next_payload(len);
            }
        }
        true
    }

    /// The next message is likely to be as long, and there is time now.
    #[inline(never)]
    fn claim_next_payload(&self, len: usize) {
        let next = self.queue.payload(self.produced.after(len, self.queue.ring_bytes), len);
        (0..len).step_by(cache::LINE).for_each(|offset| cache::claim(next.wrapping_add(offset)));
    }

    #[inline(always)]
    fn claim_alone(&mut self, len: usize) -> Option<Position> {
        let end = self.produced.after(len, self.queue.ring_bytes);
        if !end.is_within_reach_of(self.last_seen_consumed, self.queue.ring_bytes) {
            self.last_seen_consumed = self.queue.consumed();
            if !end.is_within_reach_of(self.last_seen_consumed, self.queue.ring_bytes) {
                return None;
            }
        }
        self.produced = end;
        Some(end)
    }

    #[inline(never)]
    fn claim_among_others(&self, len: usize) -> Option<Position> {
        let queue = &self.queue;
        loop {
            // In this order, so that `consumed` is never ahead of `start`.
            let consumed = queue.consumed();
            let start = queue.head().claimed.0.load(Relaxed);
            let end = Position::unpack(start).after(len, self.queue.ring_bytes);
            if !end.is_within_reach_of(consumed, queue.ring_bytes) {
                if queue.consumed().pack() == consumed.pack() {
                    return None;
                }
            } else if queue.head().claimed.0.compare_exchange_weak(start, end.pack(), Relaxed, Relaxed).is_ok() {
                return Some(end);
            }
        }
    }

    /// Asks the consumer to say when it has made room.
    pub fn mark_stalled(&self) {
        self.queue.head().consumer.stalled.store(true, Release);
    }
}
