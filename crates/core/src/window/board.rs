//! The control blocks at the start of a window's shared memory. Zeroed memory is a valid initial state.

use std::cell::UnsafeCell;
use std::slice;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use tutti_sys::memory::Mapping;
use tutti_sys::scatter::{Direction, Run};

/// Two cache lines, because processors fetch them in pairs.
const LINE: usize = 128;
pub(super) const PAGE: usize = 4096;

/// A window's shared memory: the barrier, each rank's [`Station`] with its tables, and then the allocated data.
pub(super) struct Board {
    mapping: Mapping,
    plan: Plan,
}

/// Where things lie on a board. Equal on all members.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    ranks: usize,
    set_words: usize,
    queue_len: usize,
    station_stride: usize,
    region_capacity: usize,
    regions: usize,
    mailboxes: usize,
    /// The offset of the first byte after the control blocks.
    pub(super) end: usize,
}

#[repr(C, align(128))]
pub(super) struct Barrier {
    pub(super) arrived: AtomicU32,
    pub(super) round: AtomicU32,
}

/// The state that belongs to one rank as a target.
#[repr(C, align(128))]
pub(super) struct Station {
    /// Held during an atomic operation on the rank's memory, and while its attached regions are read or changed.
    pub(super) latch: AtomicU32,
    pub(super) region_count: AtomicUsize,
    pub(super) turns: Turns,
}

/// The counters of a ticket lock for readers and writers.
#[repr(C, align(128))]
pub(super) struct Turns {
    pub(super) next_ticket: AtomicU32,
    /// The ticket that may enter if it wants a shared lock.
    pub(super) shared: AtomicU32,
    /// The ticket that may enter if it wants an exclusive lock.
    pub(super) exclusive: AtomicU32,
}

/// The sets of ranks that each station has.
#[derive(Clone, Copy)]
pub(super) enum Roll {
    /// Targets that have opened an exposure epoch for this rank.
    Posted,
    /// Origins that have ended their access epoch on this rank.
    Completed,
    /// Ranks that wait for this rank's latch.
    AwaitingLatch,
    /// Origins whose mailbox holds a request for this rank's service thread.
    Requesting,
}

const ROLLS: usize = Roll::Requesting as usize + 1;

/// Where an origin puts a request for a target's service thread. It belongs to that thread while `pending` is set.
#[repr(C, align(128))]
pub(super) struct Mailbox {
    pub(super) pending: AtomicBool,
    pub(super) letter: UnsafeCell<Letter>,
}

#[repr(C)]
pub(super) struct Letter {
    pub(super) direction: Direction,
    pub(super) run_count: usize,
    pub(super) runs: [Run; 4096],
    pub(super) data: [u8; 256 << 10],
}

impl Plan {
    /// Regions and mailboxes are large, but cost nothing until they are touched.
    pub(super) fn new(ranks: usize, region_capacity: usize, has_mailboxes: bool) -> Self {
        let (set_words, queue_len) = (ranks.div_ceil(64), ranks.next_power_of_two());
        let station_stride = (size_of::<Station>() + ROLLS * set_words * 8 + queue_len * 4).next_multiple_of(LINE);
        let regions = size_of::<Barrier>() + ranks * station_stride;
        let mailboxes = (regions + ranks * region_capacity * size_of::<Run>()).next_multiple_of(LINE);
        let end = (mailboxes + usize::from(has_mailboxes) * ranks * size_of::<Mailbox>()).next_multiple_of(PAGE);
        Self { ranks, set_words, queue_len, station_stride, region_capacity, regions, mailboxes, end }
    }
}

impl Board {
    pub(super) fn new(mapping: Mapping, plan: Plan) -> Self {
        assert!(mapping.len() >= plan.end);
        Self { mapping, plan }
    }

    pub(super) fn address(&self) -> usize {
        self.mapping.as_ptr() as usize
    }

    pub(super) fn barrier(&self) -> &Barrier {
        // SAFETY: the plan puts it first.
        unsafe { &*self.at(0) }
    }

    #[inline]
    pub(super) fn station(&self, rank: usize) -> &Station {
        // SAFETY: the plan puts one there.
        unsafe { &*self.at(self.station_offset(rank)) }
    }

    pub(super) fn roll(&self, rank: usize, roll: Roll) -> RankSet<'_> {
        let offset = self.station_offset(rank) + size_of::<Station>() + roll as usize * self.plan.set_words * 8;
        // SAFETY: the sets follow the station.
        RankSet(unsafe { slice::from_raw_parts(self.at(offset), self.plan.set_words) })
    }

    /// Who waits with `ticket` for the lock of `rank`. A rank has one ticket at most, so waiters never share a place.
    pub(super) fn ticket_holder(&self, rank: usize, ticket: u32) -> &AtomicU32 {
        let queue = self.station_offset(rank) + size_of::<Station>() + ROLLS * self.plan.set_words * 8;
        // SAFETY: the queue follows the sets.
        unsafe { &*self.at(queue + ticket as usize % self.plan.queue_len * 4) }
    }

    /// The room for the regions that `rank` attaches. Its latch protects them.
    pub(super) fn regions(&self, rank: usize) -> *mut [Run] {
        let capacity = self.plan.region_capacity;
        std::ptr::slice_from_raw_parts_mut(self.at(self.plan.regions + rank * capacity * size_of::<Run>()), capacity)
    }

    pub(super) fn mailbox(&self, rank: usize) -> &Mailbox {
        let offset = self.plan.mailboxes + rank * size_of::<Mailbox>();
        assert!(offset + size_of::<Mailbox>() <= self.plan.end);
        // SAFETY: the plan puts one there.
        unsafe { &*self.at(offset) }
    }

    #[inline]
    fn station_offset(&self, rank: usize) -> usize {
        assert!(rank < self.plan.ranks);
        size_of::<Barrier>() + rank * self.plan.station_stride
    }

    #[inline]
    fn at<T>(&self, offset: usize) -> *mut T {
        self.mapping.as_ptr().wrapping_add(offset).cast()
    }
}

/// One bit per rank.
#[derive(Clone, Copy)]
pub(super) struct RankSet<'a>(&'a [AtomicU64]);

impl RankSet<'_> {
    pub(super) fn insert(self, rank: usize) {
        self.0[rank / 64].fetch_or(1 << (rank % 64), SeqCst);
    }

    pub(super) fn remove(self, rank: usize) {
        self.0[rank / 64].fetch_and(!(1 << (rank % 64)), SeqCst);
    }

    pub(super) fn contains(self, rank: usize) -> bool {
        self.0[rank / 64].load(SeqCst) & (1 << (rank % 64)) != 0
    }

    /// Empties the set, and visits those who were in it.
    pub(super) fn drain(self, mut visit: impl FnMut(usize)) {
        std::sync::atomic::fence(SeqCst);
        for (index, word) in self.0.iter().enumerate().filter(|(_, word)| word.load(Relaxed) != 0) {
            let mut bits = word.swap(0, SeqCst);
            while bits != 0 {
                visit(index * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}
