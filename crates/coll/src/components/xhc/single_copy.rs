//! A long broadcast between two ranks, of which each has the kernel copy one half straight between their buffers.

use std::cell::{Cell, RefCell};

use tutti_datatype::Buffer;
use tutti_engine::{Contest, Turn, Way};

use super::job::Job;
use super::pipeline::{self, Notice};

/// This rank has tried its half, and its offer tells how that went.
const TRIED: usize = pipeline::FLAGS;
const PAGE_BYTES: usize = 4096;

/// The root's offer decides, because ranks may differ in their parameters and in the layout of their data.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Offer {
    /// That of the buffer, or 0.
    address: usize,
    has_copied: bool,
}

/// What a rank has learnt of kernel copies on this board.
#[derive(Default)]
struct Experience {
    was_refused: Cell<bool>,
    contest: RefCell<Contest>,
}

impl Offer {
    pub fn new(job: Job<'_>, buffer: &Buffer, least: usize) -> Self {
        let has_paid = || {
            let experience = job.round.kept(Experience::default);
            !experience.was_refused.get()
                && experience.contest.borrow_mut().turn(buffer.len()) != Turn::Take(Way::Stream)
        };
        let is_worth_it = || buffer.len() >= least && !job.is_crowded() && has_paid();
        let is_made = job.round.size() == 2
            && job.round.call().engine().allows_single_copy()
            && (job.rank() != job.root || is_worth_it());
        let address = buffer.contiguous().filter(|_| is_made).map_or(0, <*mut u8>::expose_provenance);
        Self { address, has_copied: false }
    }

    pub fn is_made(self) -> bool {
        self.address != 0
    }
}

/// Runs one of the root's copies, from which it learns which way is faster.
pub fn timed<T>(job: Job<'_>, way: Way, len: usize, copy: impl FnOnce() -> T) -> T {
    job.round.kept(Experience::default).contest.borrow_mut().copy(way, len, copy)
}

/// Returns whether the data has arrived, alike on both ranks. The note must hold `own`.
pub async fn try_bcast(job: Job<'_>, buffer: &Buffer, own: Offer) -> Option<bool> {
    let Some(local) = buffer.contiguous().filter(|_| own.is_made()) else { return Some(false) };
    let (round, partner) = (job.round, job.rank() ^ 1);
    let theirs = round.hear(partner).await?.note.cast::<Notice>();
    // SAFETY: the partner has posted a notice, and changes only `has_copied`.
    let remote = unsafe { (&raw const (*theirs).offer.address).read() };
    if remote == 0 {
        return Some(false);
    }
    let (engine, peer) = (round.call().engine(), round.call().peer(partner));
    let middle = buffer.len() / 2 / PAGE_BYTES * PAGE_BYTES;
    // A rank copies the same half whoever is the root, so that the half stays in its cache.
    let half = if job.rank() == 0 { middle..buffer.len() } else { 0..middle };
    let (remote, local) = (remote + half.start, local.wrapping_add(half.start));
    // SAFETY: both buffers are one run of this length, and stay until both ranks have tried. The partner reads
    // `has_copied` only after the flag.
    let has_copied = unsafe {
        let has_copied = if job.rank() == job.root {
            timed(job, Way::Kernel, half.len(), || engine.copy_to_peer(peer, remote, local, half.len()))
        } else {
            engine.copy_from_peer(peer, remote, local, half.len())
        };
        (&raw mut (*round.note().cast::<Notice>()).offer.has_copied).write(has_copied);
        has_copied
    };
    job.raise(TRIED, 1);
    job.reach(partner, TRIED, 1).await?;
    // SAFETY: the partner has written it, and leaves it alone.
    let has_arrived = has_copied && unsafe { (&raw const (*theirs).offer.has_copied).read() };
    if has_arrived {
        job.count(partner, half.len());
    } else {
        round.kept(Experience::default).was_refused.set(true);
    }
    Some(has_arrived)
}
