//! The memory of a packet queue with one consumer, and one producer or many.
//!
//! A packet is one 64-byte slot, published by its stamp. A payload too large for the slot goes into a byte ring, at a
//! place that both ends work out from the lengths alone.
//!
//! Reading a line that another core has written usually moves it to the reader, which can then write it without a trip.
//! So two ranks with a queue for each other also hand some memory back and forth, to answer in what they have just read:
//! one slot, the *shuttle*, and two *cells* for payloads.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Acquire;

use super::sync::{AtomicBool, AtomicU32, AtomicU64, SLOTS};
use crate::{INLINE_PAYLOAD, MAX_PAYLOAD};

pub const SMALLEST_RING: u32 = 256 << 10;
const LINE: u32 = 64;
pub const CELL_BYTES: usize = MAX_PAYLOAD;

/// In a slot's `form`, the lowest byte is the header's kind. The payload's length and these marks follow.
pub const LEN_SHIFT: u32 = 8;
pub const LEN_MASK: u32 = (1 << 20) - 1;
pub const IN_SHUTTLE: u32 = 1 << 29;
/// Each is also the mark of a payload in that cell.
pub const CELLS: [u32; 2] = [1 << 30, 1 << 31];
pub const IN_A_CELL: u32 = CELLS[0] | CELLS[1];

// A payload that would straddle the ring's end skips to its start, and must still fit into an empty ring.
const _: () = assert!(2 * MAX_PAYLOAD <= SMALLEST_RING as usize);

/// Where a queue is.
#[derive(Clone, Copy)]
pub struct Queue {
    /// The byte ring follows it, and then a cell.
    pub head: *const Head,
    /// A power of two.
    pub ring_bytes: u32,
}

/// All zeroes is an empty queue.
#[repr(C, align(4096))]
pub struct Head {
    pub consumer: ConsumerLine,
    /// The end of what has been claimed, where there are many producers.
    pub claimed: Apart<AtomicU64>,
    shuttle: Apart<Slot>,
    slots: [Slot; SLOTS as usize],
}

/// Processors fetch lines in pairs.
#[repr(C, align(128))]
pub struct Apart<T>(pub T);

#[repr(C, align(128))]
pub struct ConsumerLine {
    pub consumed: AtomicU64,
    /// A producer found the queue full and is going to sleep.
    pub stalled: AtomicBool,
}

#[repr(C, align(64))]
pub struct Slot {
    /// The packet's number plus one. In the shuttle, see [`Pairing::stamp`].
    pub stamp: AtomicU32,
    pub form: UnsafeCell<u32>,
    pub words: UnsafeCell<[u64; 2]>,
    pub from: UnsafeCell<u64>,
    pub inline: UnsafeCell<[MaybeUninit<u8>; INLINE_PAYLOAD]>,
}

/// For the model, whose atomics cannot be made by zeroing.
#[cfg(test)]
impl Default for Head {
    fn default() -> Self {
        let slot = |_| {
            let (stamp, form, words, from) = Default::default();
            Slot { stamp, form, words, from, inline: UnsafeCell::new([MaybeUninit::uninit(); _]) }
        };
        let consumer = ConsumerLine { consumed: AtomicU64::new(0), stalled: AtomicBool::new(false) };
        Self { consumer, claimed: Apart(AtomicU64::new(0)), shuttle: Apart(slot(0)), slots: std::array::from_fn(slot) }
    }
}

/// How many packets and ring bytes precede a point in the queue. Both wrap.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub packets: u32,
    bytes: u32,
}

impl Position {
    #[inline(always)]
    pub fn unpack(word: u64) -> Self {
        Self { packets: word as u32, bytes: (word >> 32) as u32 }
    }

    #[inline(always)]
    pub fn pack(self) -> u64 {
        u64::from(self.bytes) << 32 | u64::from(self.packets)
    }

    /// The position after a packet whose payload is in its slot or in the ring.
    #[inline(always)]
    pub fn after(self, len: usize, ring_bytes: u32) -> Self {
        let packets = self.packets.wrapping_add(1);
        if len <= INLINE_PAYLOAD {
            return Self { packets, ..self };
        }
        let (size, left) = (padded(len), ring_bytes - (self.bytes & (ring_bytes - 1)));
        let skipped = if size > left { left } else { 0 };
        Self { packets, bytes: self.bytes.wrapping_add(skipped + size) }
    }

    #[inline(always)]
    pub fn is_within_reach_of(self, consumed: Self, ring_bytes: u32) -> bool {
        self.packets.wrapping_sub(consumed.packets) <= SLOTS && self.bytes.wrapping_sub(consumed.bytes) <= ring_bytes
    }
}

#[inline(always)]
fn padded(len: usize) -> u32 {
    (len as u32).next_multiple_of(LINE)
}

impl Queue {
    #[inline(always)]
    pub fn head(&self) -> &Head {
        // SAFETY: only producers and consumers ask, and the queue outlives them.
        unsafe { &*self.head }
    }

    /// The slot of the packet that has this many before it.
    #[inline(always)]
    pub fn slot(&self, packets: u32) -> &Slot {
        &self.head().slots[(packets % SLOTS) as usize]
    }

    /// Where in the ring the payload is that ends at `end`.
    #[inline(always)]
    pub fn payload(&self, end: Position, len: usize) -> *mut u8 {
        self.after_head(end.bytes.wrapping_sub(padded(len)) & (self.ring_bytes - 1))
    }

    #[inline(always)]
    fn after_head(&self, offset: u32) -> *mut u8 {
        self.head.wrapping_add(1).cast::<u8>().cast_mut().wrapping_add(offset as usize)
    }

    #[inline(always)]
    pub fn consumed(&self) -> Position {
        Position::unpack(self.head().consumer.consumed.load(Acquire))
    }
}

/// What two ranks hand back and forth, as the packets of one direction see it.
#[derive(Clone, Copy)]
pub struct Pairing {
    pub shuttle: *const Slot,
    cells: [*mut u8; 2],
    /// The number of the shuttle's next trip in this direction, modulo 4. Those from the lower rank are odd.
    trip: u32,
}

impl Pairing {
    pub const NONE: Self = Self { shuttle: std::ptr::null(), cells: [std::ptr::null_mut(); 2], trip: 0 };

    /// For what one rank sends, and for what it receives.
    pub fn of(outgoing: Queue, incoming: Queue, is_lower_rank: bool) -> [Self; 2] {
        let (queues, trips) =
            if is_lower_rank { ([outgoing, incoming], [1, 2]) } else { ([incoming, outgoing], [2, 1]) };
        let cells = queues.map(|queue| queue.after_head(queue.ring_bytes));
        trips.map(|trip| Self { shuttle: &raw const queues[0].head().shuttle.0, cells, trip })
    }

    /// The marks of what the sender holds at first.
    pub fn dowry(&self) -> u32 {
        if self.trip == 1 { IN_SHUTTLE | CELLS[0] } else { CELLS[1] }
    }

    /// A packet in the shuttle takes no place in the queue, and says how many there are before it.
    #[inline(always)]
    pub fn stamp(&self, packets: u32) -> u32 {
        packets << 2 | self.trip
    }

    #[inline(always)]
    pub fn count_trip(&mut self) {
        self.trip ^= 2;
    }

    #[inline(always)]
    pub fn cell(&self, marks: u32) -> *mut u8 {
        self.cells[usize::from(marks & CELLS[1] != 0)]
    }
}
