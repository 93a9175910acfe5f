//! The layout of the memory that the ranks of a node share. All zeroes is its initial state, so nobody sets it up.
//!
//! Here a rank is numbered by its seat: its index among the node's ranks.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

use tutti_sys::memory::{self, Mapping};

use super::commons::Commons;
use super::doorbell::Doorbell;
use super::queue::{CELL_BYTES, Head, Queue, SMALLEST_RING};

/// Writing to a line that is still in the reader's second-level cache is about four times slower than to one that has
/// left it, so a ring should be larger than that cache.
const LARGEST_RING: u32 = 2 << 20;
/// For all dedicated rings of one rank.
const RING_BUDGET: u32 = 8 << 20;

/// A multiple of every page size.
const COMMONS_ALIGNMENT: usize = 64 << 10;

/// What concerns all ranks.
#[repr(C, align(128))]
pub struct Common {
    /// Some rank sleeps without `membarrier`, so everyone must fence between publishing and ringing.
    pub wakers_fence: AtomicBool,
    /// See `Shm::agree_on`.
    pub agreed: [AtomicU64; 2],
}

/// What a rank shows to the others. It rarely changes, so senders keep it in their caches.
#[repr(C, align(128))]
pub struct Desk {
    pub doorbell: Doorbell,
    pub pid: AtomicU32,
    pub signature_address: AtomicUsize,
    /// How many of its dedicated queues have been asked for.
    pub queues_claimed: AtomicU32,
    /// It holds too much payload that no receive has asked for.
    pub is_congested: AtomicBool,
    /// It sleeps with packets that found a queue full.
    pub awaits_room: AtomicBool,
    /// Where it listens for other jobs, or 0.
    pub port: AtomicU16,
    pub sharing: Sharing,
}

/// Tickets of copies that two ranks share, or 0. They change with each large message.
#[repr(C, align(128))]
pub struct Sharing {
    pub invitation: AtomicU64,
    /// The invitation under which this rank may be writing to another.
    pub writing: AtomicU64,
}

/// One `Common`, a `Desk` for each rank, for each rank a shared queue and its dedicated ones, and then the [`Commons`].
#[derive(Clone)]
pub struct Segment {
    mapping: Arc<Mapping>,
    /// The mapping's address, which every packet needs.
    start: usize,
    ranks: u32,
    dedicated: u32,
    dedicated_ring: u32,
    first_queue: usize,
    commons: usize,
}

impl Segment {
    pub fn map(fd: BorrowedFd<'_>, ranks: u32, is_crowded: bool) -> io::Result<Self> {
        // Memory and polling must not grow with ranks squared; six is every neighbour in a 3-D stencil.
        let dedicated = if ranks <= 64 { ranks.min(16) } else { 6 };
        let share = (RING_BUDGET / dedicated.next_power_of_two()).min(LARGEST_RING);
        let dedicated_ring = if is_crowded { SMALLEST_RING } else { share };
        let desks_end = size_of::<Common>() + ranks as usize * size_of::<Desk>();
        let first_queue = desks_end.next_multiple_of(align_of::<Head>());
        let queues_end = first_queue + ranks as usize * bytes_before(1 + dedicated, dedicated_ring);
        let commons = queues_end.next_multiple_of(COMMONS_ALIGNMENT);
        let len = commons + Commons::bytes_for(ranks);
        memory::set_len(fd, len)?;
        let mapping = Arc::new(Mapping::shared(fd, len)?);
        let start = mapping.as_ptr().expose_provenance();
        Ok(Self { mapping, start, ranks, dedicated, dedicated_ring, first_queue, commons })
    }

    pub fn commons(&self) -> *mut u8 {
        self.mapping.as_ptr().wrapping_add(self.commons)
    }

    pub fn ranks(&self) -> u32 {
        self.ranks
    }

    /// How many dedicated queues each rank has.
    pub fn dedicated(&self) -> u32 {
        self.dedicated
    }

    #[inline(always)]
    pub fn common(&self) -> &Common {
        // SAFETY: the mapping starts with it, and it holds only atomics.
        unsafe { &*std::ptr::with_exposed_provenance(self.start) }
    }

    #[inline(always)]
    pub fn desk(&self, rank: u32) -> &Desk {
        assert!(rank < self.ranks);
        // SAFETY: the rank is in range, and a desk holds only atomics.
        unsafe { &*self.mapping.as_ptr().add(size_of::<Common>()).cast::<Desk>().add(rank as usize) }
    }

    /// Queue 0 is the shared one.
    pub fn queue(&self, rank: u32, number: u32) -> Queue {
        assert!(rank < self.ranks && number <= self.dedicated);
        let before = |number| bytes_before(number, self.dedicated_ring);
        let offset = self.first_queue + rank as usize * before(1 + self.dedicated) + before(number);
        let ring_bytes = if number == 0 { SMALLEST_RING } else { self.dedicated_ring };
        Queue { head: self.mapping.as_ptr().wrapping_add(offset).cast(), ring_bytes }
    }
}

/// How far one of a rank's queues is from its first.
fn bytes_before(number: u32, dedicated_ring: u32) -> usize {
    let rings = number.checked_sub(1).map_or(0, |dedicated| SMALLEST_RING + dedicated * dedicated_ring);
    number as usize * (size_of::<Head>() + CELL_BYTES) + rings as usize
}
