//! A long reduction over any hierarchy. In each group every member folds its own slice of all members' operands into the
//! leader's operand for the next level. An allreduce's result then comes down from leader to leader.
//!
//! All levels work at once, on different laps. In each step a rank does every phase for one lap, and waits only for what
//! others did in earlier steps.

use std::ops::Range;

use super::fold::{Folder, Site};
use super::job::Job;
use super::laps::{Laps, SLOT_ALIGNMENT, SLOTS, finished_before};
use crate::board::{FLAGS, STAGE_BYTES};
use crate::locality::Rung;

/// Laps of the result that a leader has for its children, and that a rank has taken.
const HANDED: usize = 0;
const TAKEN: usize = 1;
pub const MOST_LEVELS: usize = (FLAGS - 2) / 2;

/// A member's operand is there. A leader's flag also says that the slot for the group's result is free.
const fn offered(level: usize) -> usize {
    2 + 2 * level
}

/// Laps of which a member has folded its slice.
const fn folded(level: usize) -> usize {
    3 + 2 * level
}

pub struct Slices<'a> {
    job: Job<'a>,
    folder: Folder<'a>,
    laps: Laps,
    slot_bytes: usize,
    /// This rank's claim: slots for the result, and then for its operand at each of its levels.
    stage: *mut u8,
}

impl<'a> Slices<'a> {
    /// `None` if the stage cannot hold an element in each slot.
    pub fn new(job: Job<'a>, folder: Folder<'a>) -> Option<Self> {
        let (depth, len) = (job.hierarchy.depth(), folder.input.bytes());
        let largest_slot = STAGE_BYTES / SLOTS / (depth + 1) / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
        if folder.element_bytes > largest_slot {
            return None;
        }
        // The levels move in step, so the smallest chunk sets the pace.
        let chunk = (0..depth).map(|level| job.chunk_size(level, len)).min()?;
        let lap_bytes = (chunk * folders(job, job.hierarchy.rung(0, 0, job.root)).len()).min(largest_slot);
        let laps = Laps::new(folder.input.count, (lap_bytes / folder.element_bytes).max(1));
        let slot_bytes = (laps.longest() * folder.element_bytes).next_multiple_of(SLOT_ALIGNMENT);
        Some(Self { job, folder, laps, slot_bytes, stage: std::ptr::null_mut() })
    }

    pub async fn run(mut self) -> Option<()> {
        let (job, laps) = (self.job, self.laps);
        let rungs = job.climb();
        self.stage = job.round.claim((rungs.len() + 1) * laps.slots() * self.slot_bytes).await?;
        let taking = (job.is_for_all() || job.rank() == job.root).then(|| self.lag_of_result());
        for step in 0..laps.count + taking.unwrap_or(2 * rungs.len()) {
            for rung in rungs.clone() {
                if let Some(lap) = laps.at(step, 2 * rung.level) {
                    self.offer(rung, lap).await?;
                }
                if let Some(lap) = laps.at(step, 2 * rung.level + 1) {
                    self.fold(rung, lap).await?;
                }
            }
            if let Some(lap) = taking.and_then(|lag| laps.at(step, lag)) {
                self.take(lap).await?;
            }
        }
        Some(())
    }

    async fn offer(&self, rung: Rung<'a>, lap: usize) -> Option<()> {
        let (job, level) = (self.job, rung.level);
        if level > 0 {
            job.reach_all(folders(job, job.rung(level - 1)), folded(level - 1), lap + 1).await?;
        } else {
            self.await_slot(0, lap).await?;
            let (all, kept) = (self.laps.elements(lap), self.own_slice(rung, lap));
            for range in [all.start..kept.start, kept.end..all.end].into_iter().filter(|range| !range.is_empty()) {
                let room = self.address(job.rank(), 0, lap, range.start);
                let part = self.folder.input.part(range).buffer();
                // SAFETY: the slot is free, and nobody reads it before the flag is raised.
                unsafe { job.round.pack_one_way(&part, 0, room, part.len()) };
            }
        }
        if rung.leader == job.rank() {
            self.await_slot(level + 1, lap).await?;
        }
        job.raise(offered(level), offers_by(level, lap));
        Some(())
    }

    async fn fold(&self, rung: Rung<'a>, lap: usize) -> Option<()> {
        let (job, level) = (self.job, rung.level);
        if !folding_seats(job, rung).contains(&rung.seat) {
            return Some(());
        }
        job.reach_all(rung.members(), offered(level), offers_by(level, lap)).await?;
        let slice = self.own_slice(rung, lap);
        let operand = |rank| {
            if level == 0 && rank == job.rank() { Site::Input } else { self.site(rank, level, lap, slice.start) }
        };
        let into =
            if self.ends_in_output(rung) { Site::Output } else { self.site(rung.leader, level + 1, lap, slice.start) };
        // SAFETY: all members have offered the lap, and the slice of the leader's slot is this member's alone.
        unsafe { self.folder.fold(slice.clone(), rung.members().map(operand), into) };
        job.raise(folded(level), lap + 1);
        if !slice.is_empty() {
            rung.members().chain([rung.leader]).for_each(|rank| job.count(rank, self.folder.bytes_in(&slice)));
        }
        Some(())
    }

    /// Copies a lap of the result to the output, and hands it to the children.
    async fn take(&self, lap: usize) -> Option<()> {
        let (job, all, result) = (self.job, self.laps.elements(lap), self.job.hierarchy.depth());
        let rung = job.climb().next_back()?;
        if self.ends_in_output(rung) {
            return Some(());
        } else if job.is_top(rung) {
            job.reach_all(folders(job, rung), folded(rung.level), lap + 1).await?;
        } else {
            job.reach(rung.leader, HANDED, lap + 1).await?;
        }
        job.count(rung.leader, self.folder.bytes_in(&all));
        let source = self.site(rung.leader, result, lap, all.start);
        if job.is_for_all() && rung.level > 0 {
            self.await_slot(result, lap).await?;
            // SAFETY: the source is complete, and this rank's slot is either free or the source.
            unsafe { self.folder.copy(all.clone(), source, self.site(job.rank(), result, lap, all.start)) };
            job.raise(HANDED, lap + 1);
        }
        // SAFETY: the source stays until this rank says that it has taken it.
        unsafe { self.folder.copy(all, source, Site::Output) };
        if lap + SLOTS < self.laps.count {
            job.raise(TAKEN, lap + 1);
        }
        Some(())
    }

    /// Waits until this rank's slot for `level` is free. The level above the top is that of the result.
    async fn await_slot(&self, level: usize, lap: usize) -> Option<()> {
        let job = self.job;
        match finished_before(lap) {
            Some(laps) if level < job.hierarchy.depth() => {
                job.reach_all(folders(job, job.rung(level)), folded(level), laps).await
            }
            Some(laps) if job.is_for_all() => job.reach_all(job.children(), TAKEN, laps).await,
            _ => Some(()),
        }
    }

    /// The top group's members take the result a step after it is folded, and any other rank a step after its parent.
    fn lag_of_result(&self) -> usize {
        let Job { hierarchy, root, .. } = self.job;
        let lineage = std::iter::successors(Some(self.job.rank()), |&rank| hierarchy.parent(rank, root));
        let is_below_top = |&rank: &usize| hierarchy.climb(rank, root).len() < hierarchy.depth();
        2 * hierarchy.depth() + lineage.take_while(is_below_top).count()
    }

    /// Whether the root alone both folds and needs the result.
    fn ends_in_output(&self, rung: Rung<'_>) -> bool {
        self.job.is_top(rung) && !self.job.is_for_all() && folding_seats(self.job, rung).len() == 1
    }

    fn own_slice(&self, rung: Rung<'_>, lap: usize) -> Range<usize> {
        let seats = folding_seats(self.job, rung);
        let index = if seats.contains(&rung.seat) { rung.seat - seats.start } else { seats.len() };
        self.laps.slice(lap, index, seats.len())
    }

    fn site(&self, rank: usize, level: usize, lap: usize, element: usize) -> Site {
        Site::Packed(self.address(rank, level, lap, element))
    }

    /// Where `element` is in the slot that `rank`, which has been heard, has for `level`.
    fn address(&self, rank: usize, level: usize, lap: usize, element: usize) -> *mut u8 {
        let stage = if rank == self.job.rank() { self.stage } else { self.job.round.posted(rank).stage };
        let area = if level == self.job.hierarchy.depth() { 0 } else { level + 1 };
        let slot = area * self.laps.slots() + lap % SLOTS;
        let within = self.folder.bytes_in(&(self.laps.elements(lap).start..element));
        stage.wrapping_add(slot * self.slot_bytes + within)
    }
}

/// The leader of two folds alone. With help it would fetch just as much, half of it as results. So does the
/// root of a reduce among ranks that share cores, where the others then need not wait for anybody.
fn folding_seats(job: Job<'_>, rung: Rung<'_>) -> Range<usize> {
    let is_alone = rung.len == 2 || (job.is_crowded() && job.hierarchy.is_flat() && !job.is_for_all());
    if is_alone { rung.leader_seat..rung.leader_seat + 1 } else { 0..rung.len }
}

fn folders<'a>(job: Job<'_>, rung: Rung<'a>) -> impl ExactSizeIterator<Item = usize> + use<'a> {
    folding_seats(job, rung).map(move |seat| rung.member(seat))
}

/// The count that offers `lap`. The post offers the first lap of the lowest level.
fn offers_by(level: usize, lap: usize) -> usize {
    lap + usize::from(level > 0)
}
