//! A packet queue in shared memory with one consumer, and one producer or many.
//!
//! A packet is one 64-byte slot, published by its stamp. A payload too large for the slot goes into a byte ring, at a
//! place that both ends work out from the lengths alone.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicBool, AtomicU32, AtomicU64, SLOTS};
use crate::{Header, INLINE_PAYLOAD, MAX_PAYLOAD, Packet};

pub const SMALLEST_RING: u32 = 256 << 10;
const LINE: u32 = 64;
/// Far enough that the reader does not take the line back before a burst of packets gets there.
const SLOTS_AHEAD: u32 = 16;

// A payload that would straddle the ring's end skips to its start, and must still fit into an empty ring.
const _: () = assert!(2 * MAX_PAYLOAD <= SMALLEST_RING as usize);

/// Where a queue is.
#[derive(Clone, Copy)]
pub struct Queue {
    /// The byte ring follows it.
    pub head: *const Head,
    /// A power of two.
    pub ring_bytes: u32,
}

/// All zeroes is an empty queue.
#[repr(C, align(4096))]
pub struct Head {
    consumer: ConsumerLine,
    /// The end of what has been claimed, where there are many producers.
    claimed: Apart<AtomicU64>,
    slots: [Slot; SLOTS as usize],
}

/// Processors fetch lines in pairs.
#[repr(C, align(128))]
struct Apart<T>(T);

#[repr(C, align(128))]
struct ConsumerLine {
    consumed: AtomicU64,
    /// A producer found the queue full and is going to sleep.
    stalled: AtomicBool,
}

#[repr(C, align(64))]
struct Slot {
    /// The packet's number plus one.
    stamp: AtomicU32,
    kind_and_len: UnsafeCell<u32>,
    words: UnsafeCell<[u64; 2]>,
    from: UnsafeCell<u64>,
    inline: UnsafeCell<[MaybeUninit<u8>; INLINE_PAYLOAD]>,
}

/// For the model, whose atomics cannot be made by zeroing.
#[cfg(test)]
impl Default for Head {
    fn default() -> Self {
        let slot = |_| {
            let (stamp, kind_and_len, words, from) = Default::default();
            Slot { stamp, kind_and_len, words, from, inline: UnsafeCell::new([MaybeUninit::uninit(); _]) }
        };
        let consumer = ConsumerLine { consumed: AtomicU64::new(0), stalled: AtomicBool::new(false) };
        Self { consumer, claimed: Apart(AtomicU64::new(0)), slots: std::array::from_fn(slot) }
    }
}

/// How many packets and ring bytes precede a point in the queue. Both wrap.
#[derive(Clone, Copy, Default)]
struct Position {
    packets: u32,
    bytes: u32,
}

impl Position {
    #[inline(always)]
    fn unpack(word: u64) -> Self {
        Self { packets: word as u32, bytes: (word >> 32) as u32 }
    }

    #[inline(always)]
    fn pack(self) -> u64 {
        u64::from(self.bytes) << 32 | u64::from(self.packets)
    }

    /// The position after a packet with this payload.
    #[inline(always)]
    fn after(self, len: usize, ring_bytes: u32) -> Self {
        let packets = self.packets.wrapping_add(1);
        if len <= INLINE_PAYLOAD {
            return Self { packets, ..self };
        }
        let (size, left) = (padded(len), ring_bytes - (self.bytes & (ring_bytes - 1)));
        let skipped = if size > left { left } else { 0 };
        Self { packets, bytes: self.bytes.wrapping_add(skipped + size) }
    }

    #[inline(always)]
    fn is_within_reach_of(self, consumed: Self, ring_bytes: u32) -> bool {
        self.packets.wrapping_sub(consumed.packets) <= SLOTS && self.bytes.wrapping_sub(consumed.bytes) <= ring_bytes
    }
}

#[inline(always)]
fn prepare_to_write(_slot: &Slot) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no memory, and processors without this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _slot, options(nostack, preserves_flags, readonly));
    }
}

#[inline(always)]
fn padded(len: usize) -> u32 {
    (len as u32).next_multiple_of(LINE)
}

impl Queue {
    #[inline(always)]
    fn head(&self) -> &Head {
        // SAFETY: only producers and consumers ask, and the queue outlives them.
        unsafe { &*self.head }
    }

    /// The slot of the packet that ends at `end`, and where its payload is.
    #[inline(always)]
    fn locate(&self, end: Position, len: usize) -> (&Slot, *mut u8) {
        let slot = &self.head().slots[(end.packets.wrapping_sub(1) % SLOTS) as usize];
        if len <= INLINE_PAYLOAD {
            return (slot, slot.inline.get().cast());
        }
        let offset = end.bytes.wrapping_sub(padded(len)) & (self.ring_bytes - 1);
        (slot, self.head.wrapping_add(1).cast::<u8>().cast_mut().wrapping_add(offset as usize))
    }

    #[inline(always)]
    fn consumed(&self) -> Position {
        Position::unpack(self.head().consumer.consumed.load(Acquire))
    }
}

/// The sending end of a queue.
pub struct Producer {
    queue: Queue,
    is_alone: bool,
    produced: Position,
    /// Read again only when the queue looks full, so the consumer's line mostly stays with the consumer.
    last_seen_consumed: Position,
}

impl Producer {
    /// # Safety
    /// `queue` must outlive the producer. If `is_alone`, it must be unused so far and have no other producer.
    pub unsafe fn new(queue: Queue, is_alone: bool) -> Self {
        Self { queue, is_alone, produced: Position::default(), last_seen_consumed: Position::default() }
    }

    #[inline(always)]
    pub fn is_alone(&self) -> bool {
        self.is_alone
    }

    /// Appends a packet whose `len` bytes of payload `fill` writes. Returns false if the queue is full.
    #[inline(always)]
    pub fn push(&mut self, from: u64, header: Header, len: usize, fill: impl FnOnce(*mut u8)) -> bool {
        debug_assert!(len <= MAX_PAYLOAD);
        let Some(end) = (if self.is_alone { self.claim_alone(len) } else { self.claim_among_others(len) }) else {
            return false;
        };
        let (slot, payload) = self.queue.locate(end, len);
        fill(payload);
        // SAFETY: the claim makes this slot ours until it is stamped.
        unsafe {
            *slot.kind_and_len.get() = (len as u32) << 8 | u32::from(header.kind);
            // Word by word: a wider load of the header would stall until the store above has won its cache line.
            slot.words.get().cast::<u64>().write_volatile(header.words[0]);
            slot.words.get().cast::<u64>().add(1).write_volatile(header.words[1]);
            *slot.from.get() = from;
        }
        slot.stamp.store(end.packets, Release);
        prepare_to_write(&self.queue.head().slots[(end.packets.wrapping_add(SLOTS_AHEAD) % SLOTS) as usize]);
        true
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

/// The receiving end of a queue.
pub struct Consumer {
    queue: Queue,
    consumed: Position,
}

impl Consumer {
    /// # Safety
    /// `queue` must outlive the consumer, and must never have had another.
    pub unsafe fn new(queue: Queue) -> Self {
        Self { queue, consumed: Position::default() }
    }

    /// The oldest packet.
    #[inline(always)]
    pub fn peek(&self) -> Option<Packet> {
        let slot = &self.queue.head().slots[(self.consumed.packets % SLOTS) as usize];
        if slot.stamp.load(Acquire) != self.consumed.packets.wrapping_add(1) {
            return None;
        }
        // SAFETY: the stamp says that the producer has finished, and it waits for `pop` before it reuses the slot.
        let (kind_and_len, words, from) = unsafe { (*slot.kind_and_len.get(), *slot.words.get(), *slot.from.get()) };
        let len = (kind_and_len >> 8) as usize;
        let (_, payload) = self.queue.locate(self.consumed.after(len, self.queue.ring_bytes), len);
        Some(Packet { from: from as u32, header: Header { kind: kind_and_len as u8, words }, payload, len })
    }

    /// Releases the packet that `peek` gave, whose payload had `len` bytes.
    #[inline(always)]
    pub fn pop(&mut self, len: usize) {
        self.consumed = self.consumed.after(len, self.queue.ring_bytes);
        self.queue.head().consumer.consumed.store(self.consumed.pack(), Release);
    }

    /// Whether no packet is waiting or being written, in a queue with many producers.
    pub fn has_caught_up(&self) -> bool {
        self.queue.head().claimed.0.load(Acquire) == self.consumed.pack()
    }

    /// Whether a producer waits for room. Asking withdraws the request.
    #[inline(always)]
    pub fn take_stalled(&self) -> bool {
        let stalled = &self.queue.head().consumer.stalled;
        stalled.load(Relaxed) && stalled.swap(false, Acquire)
    }
}
