//! One call of `xhc`, as one rank sees it.

use crate::board::{Posted, Round};
use crate::components::operation::Operation;
use crate::locality::{Hierarchy, Rung, Setting};

/// Data of a few chunks or less still goes in this many, so that its writer and its reader work at the same time.
const FEWEST_CHUNKS: usize = 4;
/// In less, the flag would cost as much as the data.
const LEAST_SPLIT_BYTES: usize = 8 << 10;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub round: &'a Round<'a>,
    pub operation: &'a Operation<'a>,
    pub setting: &'a Setting,
    pub hierarchy: &'a Hierarchy,
    /// Rank 0, where the operation has none.
    pub root: usize,
    /// What a long reduction is cut up by. A rank that differs in it would reach outside the others' claims.
    pub grain: Option<usize>,
}

impl<'a> Job<'a> {
    pub fn rank(self) -> usize {
        self.round.rank()
    }

    /// Whether all ranks get the result of a reduction.
    pub fn is_for_all(self) -> bool {
        matches!(self.operation, Operation::Allreduce(_))
    }

    /// Puts the grain into the note, which must be free and not yet posted.
    pub fn with_grain(self, grain: usize) -> Self {
        // SAFETY: the note is this member's, free, and aligned.
        unsafe { self.round.note().cast::<usize>().write(grain) };
        Self { grain: Some(grain), ..self }
    }

    pub fn is_crowded(self) -> bool {
        self.round.call().engine().is_crowded()
    }

    pub fn observe(self, algorithm: &str) {
        self.round.observe(self.operation, "xhc", algorithm);
    }

    /// The groups of which this rank is a member, from the bottom.
    pub fn climb(self) -> impl DoubleEndedIterator<Item = Rung<'a>> + ExactSizeIterator + Clone {
        self.hierarchy.climb(self.rank(), self.root)
    }

    pub fn rung(self, level: usize) -> Rung<'a> {
        self.hierarchy.rung(level, self.rank(), self.root)
    }

    pub fn is_top(self, rung: Rung<'_>) -> bool {
        rung.level + 1 == self.hierarchy.depth()
    }

    pub fn parent(self) -> Option<usize> {
        self.hierarchy.parent(self.rank(), self.root)
    }

    /// The other members of the groups that this rank leads.
    pub fn children(self) -> impl Iterator<Item = usize> + Clone {
        self.climb().filter(move |rung| rung.leader == self.rank()).flat_map(move |rung| self.fellows(rung))
    }

    /// The other members of a group.
    pub fn fellows(self, rung: Rung<'a>) -> impl Iterator<Item = usize> + Clone {
        rung.members().filter(move |&member| member != self.rank())
    }

    /// How much of `len` bytes goes through `level` at a time.
    pub fn chunk_size(self, level: usize, len: usize) -> usize {
        let split = len.div_ceil(FEWEST_CHUNKS).next_multiple_of(LEAST_SPLIT_BYTES);
        let most = if self.is_crowded() { len } else { split };
        self.setting.chunk_size(level).min(most)
    }

    /// The post itself says a count of 0, which saves a short call the trip of a flag's cache line.
    pub fn raise(self, flag: usize, count: usize) {
        if count == 0 { self.round.post() } else { self.round.raise(flag, count as u64) }
    }

    pub async fn reach(self, rank: usize, flag: usize, count: usize) -> Option<Posted> {
        if let Some(grain) = self.grain {
            self.round.hear_word(rank, grain).await?;
        }
        if count == 0 { self.round.hear(rank).await } else { self.round.reach(rank, flag, count as u64).await }
    }

    /// Waits for each of `ranks` but this one.
    pub async fn reach_all(self, ranks: impl Iterator<Item = usize>, flag: usize, count: usize) -> Option<()> {
        for rank in ranks.filter(|&rank| rank != self.rank()) {
            self.reach(rank, flag, count).await?;
        }
        Some(())
    }

    /// Tells tools of `bytes` taken from or put into the memory of `rank`.
    pub fn count(self, rank: usize, bytes: usize) {
        self.round.plan().count(self.round.call(), rank, bytes);
    }
}
