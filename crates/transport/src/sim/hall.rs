//! The layout of a simulation's memory, and the scheduler's use of it.
//!
//! One page for all, a [`Slot`] for each rank, a bit for each rank that has news, a byte for each that is gone, a table
//! of overheads, and two tubes for each rank.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use tutti_sys::futex;
use tutti_sys::memory::{Mapping, memfd};

use super::slot::{Costs, Slot, State};
use super::tube::{TUBE_BYTES, Tube};
use super::wire::{Letter, Notice};

/// A core that has gone idle takes long to wake, and most rounds end sooner than this.
const LINGERING: Duration = Duration::from_micros(200);
const FIRST_SLOT: usize = 4096;
const LARGEST_PAGE: usize = 64 << 10;

/// What holds for all ranks. Times are virtual seconds.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Rules {
    /// A standard send of less completes at once.
    pub detached_threshold: u64,
    pub init_seconds: f64,
    pub test_seconds: f64,
    pub probe_seconds: f64,
    /// What each failed test or probe adds to the factor of the next one's wait.
    pub growth: f64,
    /// What a second of this machine's CPU is worth, or 0 if computation takes no time.
    pub flops_per_cpu_second: f64,
    /// Shorter bursts of CPU time are dropped.
    pub cpu_threshold: f64,
}

#[repr(C)]
pub(super) struct Common {
    ranks: u32,
    pieces: u32,
    rules: Rules,
    pub now: AtomicU64,
    /// Counts the times that a rank has had news. The scheduler sleeps on it.
    pub calls: AtomicU32,
    /// The count at which the scheduler wants to be woken, while it `is_asleep`.
    pub wake_at: AtomicU32,
    pub is_asleep: AtomicBool,
    /// Nothing is due.
    pub is_quiet: AtomicBool,
}

#[derive(Clone, Copy)]
struct Layout {
    ranks: usize,
    news: usize,
    gone: usize,
    pieces: usize,
    tubes: usize,
}

impl Layout {
    fn new(ranks: usize, pieces: usize) -> Self {
        let news = FIRST_SLOT + ranks * size_of::<Slot>();
        let gone = news + ranks.div_ceil(64) * 8;
        let table = gone + ranks.next_multiple_of(8);
        let tubes = (table + pieces * size_of::<[f64; 3]>()).next_multiple_of(LARGEST_PAGE);
        Self { ranks, news, gone, pieces: table, tubes }
    }

    fn tubes_of(self, rank: u32) -> usize {
        self.tubes + rank as usize * 2 * TUBE_BYTES
    }
}

/// A simulation's memory.
pub struct Hall {
    memory: Mapping,
    layout: Layout,
}

impl Hall {
    /// `pieces` are the overheads: the payload above which one holds, seconds, and seconds per byte.
    pub fn create(rules: Rules, read_cost: f64, costs: &[Costs], pieces: &[[f64; 3]]) -> io::Result<(Self, OwnedFd)> {
        let layout = Layout::new(costs.len(), pieces.len());
        let len = layout.tubes_of(costs.len() as u32);
        let fd = memfd(c"tutti-simulation", len)?;
        let memory = Mapping::shared(fd.as_fd(), len)?;
        // SAFETY: all of these lie in the new mapping, which nobody else uses yet.
        unsafe {
            let common = &mut *memory.as_ptr().cast::<Common>();
            (common.ranks, common.pieces, common.rules) = (costs.len() as u32, pieces.len() as u32, rules);
            for (rank, &costs) in costs.iter().enumerate() {
                let slot = &mut *memory.as_ptr().add(FIRST_SLOT).cast::<Slot>().add(rank);
                (slot.costs, slot.read_cost) = (costs, read_cost.to_bits().into());
            }
            memory.as_ptr().add(layout.pieces).cast::<[f64; 3]>().copy_from(pieces.as_ptr(), pieces.len());
        }
        Ok((Self { memory, layout }, fd))
    }

    /// Maps all but the tubes, and apart from that the tubes of one rank.
    pub(super) fn open(fd: BorrowedFd<'_>, rank: u32) -> io::Result<(Self, Mapping)> {
        let mut counts = [0; 8];
        std::os::unix::fs::FileExt::read_exact_at(&File::from(fd.try_clone_to_owned()?), &mut counts, 0)?;
        let [ranks, pieces] = [0, 1].map(|word| u32::from_ne_bytes(counts.as_chunks().0[word]) as usize);
        if rank as usize >= ranks {
            return Err(io::Error::other(format!("the simulation has no rank {rank}")));
        }
        let layout = Layout::new(ranks, pieces);
        let tubes = Mapping::shared_part(fd, layout.tubes_of(rank), 2 * TUBE_BYTES)?;
        Ok((Self { memory: Mapping::shared(fd, layout.tubes)?, layout }, tubes))
    }

    /// # Safety
    /// `len` values of `T` lie at `offset`, and change only through atomics.
    unsafe fn part<T>(&self, offset: usize, len: usize) -> &[T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(offset).cast(), len) }
    }

    pub(super) fn common(&self) -> &Common {
        // SAFETY: by the layout.
        unsafe { &self.part(0, 1)[0] }
    }

    pub fn slot(&self, rank: u32) -> &Slot {
        // SAFETY: by the layout.
        unsafe { &self.part(FIRST_SLOT, self.layout.ranks)[rank as usize] }
    }

    fn news(&self) -> &[AtomicU64] {
        // SAFETY: by the layout.
        unsafe { self.part(self.layout.news, self.layout.ranks.div_ceil(64)) }
    }

    /// By rank: it has ended, and nothing that it sent is still on its way.
    pub fn gone(&self) -> &[AtomicBool] {
        // SAFETY: by the layout.
        unsafe { self.part(self.layout.gone, self.layout.ranks) }
    }

    pub(super) fn pieces(&self) -> &[[f64; 3]] {
        // SAFETY: by the layout.
        unsafe { self.part(self.layout.pieces, self.common().pieces as usize) }
    }

    pub fn rules(&self) -> &Rules {
        &self.common().rules
    }

    pub fn now(&self) -> f64 {
        f64::from_bits(self.common().now.load(Acquire))
    }

    pub fn set_now(&self, now: f64) {
        self.common().now.store(now.to_bits(), Release);
    }

    pub fn is_quiet(&self) -> bool {
        self.common().is_quiet.load(SeqCst)
    }

    pub fn set_quiet(&self, is_quiet: bool) {
        if self.is_quiet() != is_quiet {
            self.common().is_quiet.store(is_quiet, SeqCst);
        }
    }

    /// Tells the scheduler to look at `rank`. Unless it `is_urgent`, that may wait for the rest of the round.
    pub fn call(&self, rank: u32, is_urgent: bool) {
        let common = self.common();
        self.set_quiet(false);
        self.news()[rank as usize / 64].fetch_or(1 << (rank % 64), SeqCst);
        let calls = common.calls.fetch_add(1, SeqCst).wrapping_add(1);
        if is_urgent {
            common.wake_at.store(calls, SeqCst);
        }
        if common.is_asleep.load(SeqCst) && (is_urgent || self.has_reached(calls)) {
            futex::wake_one(&common.calls);
        }
    }

    fn has_reached(&self, calls: u32) -> bool {
        calls.wrapping_sub(self.common().wake_at.load(SeqCst)).cast_signed() >= 0
    }

    /// Lists the ranks that have called, in order. Returns the count for [`Hall::await_calls`].
    pub fn take_callers(&self, callers: &mut Vec<u32>) -> u32 {
        let calls = self.common().calls.load(SeqCst);
        for (word, first) in self.news().iter().zip((0..).step_by(64)) {
            let mut bits = if word.load(SeqCst) == 0 { 0 } else { word.swap(0, SeqCst) };
            while bits != 0 {
                callers.push(first + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        calls
    }

    /// Sleeps until `more` calls have followed the count `seen`. Returns at once if any has already.
    pub fn await_calls(&self, seen: u32, more: u32, longest: Duration) {
        let common = self.common();
        common.wake_at.store(seen.wrapping_add(more), SeqCst);
        let began = Instant::now();
        while began.elapsed() < LINGERING.min(longest) {
            if self.has_reached(common.calls.load(SeqCst)) {
                return;
            }
            std::thread::yield_now();
        }
        common.is_asleep.store(true, SeqCst);
        futex::wait(&common.calls, seen, longest);
        common.is_asleep.store(false, SeqCst);
    }

    fn tube(&self, rank: u32, which: usize) -> Tube<'_> {
        let offset = self.layout.tubes_of(rank) + which * TUBE_BYTES;
        assert!(offset + TUBE_BYTES <= self.memory.len(), "only the scheduler maps all tubes");
        Tube { marks: &self.slot(rank).outbox_marks, start: self.memory.as_ptr().wrapping_add(offset) }
    }

    /// Returns false if the rank has overwritten its mailbox.
    pub fn read_notices(&self, rank: u32, take: impl FnMut(f64, Notice, &[u8])) -> bool {
        self.tube(rank, 0).drain(take)
    }

    /// Wakes a rank that has blocked with `ticket`, and gives it as many letters as fit. `None` if it has moved.
    pub fn serve<'a>(
        &self,
        rank: u32,
        ticket: u32,
        letters: impl Iterator<Item = (Letter, &'a [u8])>,
    ) -> Option<usize> {
        let (inbox, slot, mut len) = (self.tube(rank, 1), self.slot(rank), 0);
        let count = letters
            .map_while(|(letter, payload)| {
                // SAFETY: the tube gives room for the payload.
                let fill = |room: *mut u8| unsafe { room.copy_from_nonoverlapping(payload.as_ptr(), payload.len()) };
                inbox.write(len, 0.0, letter, payload.len(), fill).map(|end| len = end)
            })
            .count();
        slot.inbox_len.store(len as u32, Relaxed);
        slot.rouse(ticket, State::Served).then_some(count)
    }

    pub fn mark_idle(&self, rank: u32, ticket: u32) {
        self.slot(rank).rouse(ticket, State::Idle);
    }

    pub fn set_absent(&self, rank: u32, is_absent: bool) {
        let word = &self.slot(rank).is_absent;
        word.store(is_absent.into(), SeqCst);
        futex::wake_all(word);
    }
}
