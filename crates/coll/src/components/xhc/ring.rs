//! A long reduction on one level, with the fewest copies. Each rank stages one slice, to which the others add theirs in
//! turn, in place.
//!
//! A cache line then changes hands once for each rank, always to one that both reads and writes it. But the turns take
//! time, so this is for two ranks, and for ranks that share cores, where only the total work counts.

use std::ops::Range;

use super::fold::{Folder, Site};
use super::job::Job;
use super::laps::{Laps, SLOT_ALIGNMENT, SLOTS, finished_before};
use crate::board::STAGE_BYTES;

/// The last lap that a rank has staged.
const STAGED: usize = 0;
/// How many slices it has added to.
const ADDED: usize = 1;
/// How many laps' results it has copied out.
const COLLECTED: usize = 2;

/// With shorter slices, the turns cost more context switches than they save copies.
const LEAST_CROWDED_SLICE_BYTES: usize = 8 << 10;

pub struct Ring<'a> {
    job: Job<'a>,
    folder: Folder<'a>,
    laps: Laps,
    slot_bytes: usize,
}

impl<'a> Ring<'a> {
    /// `None` where it does not pay, or would combine operands out of order.
    pub fn new(job: Job<'a>, folder: Folder<'a>) -> Option<Self> {
        let (ranks, input) = (job.round.size(), folder.input);
        let is_long = || input.bytes() >= ranks * LEAST_CROWDED_SLICE_BYTES;
        let suits = if ranks == 2 { job.is_for_all() } else { job.is_crowded() && input.is_commutative() && is_long() };
        if !suits || !job.hierarchy.is_flat() || folder.element_bytes > STAGE_BYTES / SLOTS {
            return None;
        }
        let per_slice = (job.setting.chunk_size(0).min(STAGE_BYTES / SLOTS) / folder.element_bytes).max(1);
        let laps = Laps::new(input.count, per_slice * ranks);
        let slot_bytes = (laps.longest().div_ceil(ranks) * folder.element_bytes).next_multiple_of(SLOT_ALIGNMENT);
        Some(Self { job, folder, laps, slot_bytes })
    }

    /// Each phase works on the lap that the one before it did in the last step, so ranks seldom wait.
    pub async fn run(&self) -> Option<()> {
        let stage = self.job.round.claim(self.laps.slots() * self.slot_bytes).await?;
        for step in 0..self.laps.count + 2 {
            if let Some(lap) = self.laps.at(step, 0) {
                self.stage(stage, lap).await?;
            }
            if let Some(lap) = self.laps.at(step, 1) {
                self.add(lap).await?;
            }
            if let Some(lap) = self.laps.at(step, 2).filter(|_| self.collects()) {
                self.collect(lap).await?;
            }
        }
        Some(())
    }

    async fn stage(&self, stage: *mut u8, lap: usize) -> Option<()> {
        let job = self.job;
        if let Some(laps) = finished_before(lap) {
            let collectors = if job.is_for_all() { 0..job.round.size() } else { job.root..job.root + 1 };
            job.reach_all(collectors, COLLECTED, laps).await?;
        }
        // SAFETY: the slot is within the claim, and its last result has been collected.
        unsafe { self.folder.copy(self.slice(lap, job.rank()), Site::Input, self.slot(stage, lap)) };
        job.raise(STAGED, lap);
        Some(())
    }

    /// Adds to the slice of each other rank, and so finishes that of the next.
    async fn add(&self, lap: usize) -> Option<()> {
        let (job, call) = (self.job, self.job.round.call());
        let (previous, turns) = (call.behind(1), call.size() - 1);
        for turn in 1..=turns {
            let (flag, count) = if turn == 1 { (STAGED, lap) } else { (ADDED, lap * turns + turn - 1) };
            job.reach(previous, flag, count).await?;
            let owner = call.behind(turn);
            let (slice, sum) = (self.slice(lap, owner), self.slot(job.reach(owner, STAGED, 0).await?.stage, lap));
            // Two ranks keep their order.
            let operands = if job.rank() == 0 { [Site::Input, sum] } else { [sum, Site::Input] };
            job.count(owner, self.folder.bytes_in(&slice));
            // SAFETY: it is this rank's turn with the slot.
            unsafe { self.folder.fold(slice.clone(), operands.into_iter(), sum) };
            job.raise(ADDED, lap * turns + turn);
            if turn == turns && self.collects() {
                // SAFETY: the slot holds the result until this rank has collected the lap.
                unsafe { self.folder.copy(slice, sum, Site::Output) };
            }
        }
        Some(())
    }

    /// Copies out the slices that other ranks have finished.
    async fn collect(&self, lap: usize) -> Option<()> {
        let (job, call) = (self.job, self.job.round.call());
        for distance in 1..call.size() {
            let (finisher, owner) = (call.ahead(distance), call.ahead(distance + 1));
            job.reach(finisher, ADDED, (lap + 1) * (call.size() - 1)).await?;
            let slice = self.slice(lap, owner);
            job.count(finisher, self.folder.bytes_in(&slice));
            // SAFETY: the slot holds the result until this rank has collected the lap.
            unsafe { self.folder.copy(slice, self.slot(job.round.posted(owner).stage, lap), Site::Output) };
        }
        if lap + SLOTS < self.laps.count {
            job.raise(COLLECTED, lap + 1);
        }
        Some(())
    }

    fn collects(&self) -> bool {
        self.job.is_for_all() || self.job.rank() == self.job.root
    }

    fn slice(&self, lap: usize, owner: usize) -> Range<usize> {
        self.laps.slice(lap, owner, self.job.round.size())
    }

    fn slot(&self, stage: *mut u8, lap: usize) -> Site {
        Site::Packed(stage.wrapping_add(lap % SLOTS * self.slot_bytes))
    }
}
