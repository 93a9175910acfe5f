//! What all members must agree on in a call, and how a post says it.

use super::layout::LEN_BITS;
use crate::components::operation::{Layout, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Barrier = 1,
    Bcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Gatherv,
    Scatterv,
    Allgatherv,
    Alltoallv,
}

#[derive(Clone, Copy)]
pub struct Heading {
    pub kind: Kind,
    pub root: usize,
    /// Zero where ranks may differ.
    pub len: usize,
}

// A stamp is, from the top: 48 bits of the round, the kind, `SPOILED`, the root's low bits, and in a slip the length.
const ROUND_SHIFT: u32 = 16;
const KIND_SHIFT: u32 = 12;
pub const KINDS: usize = 1 << (ROUND_SHIFT - KIND_SHIFT);
/// The call has failed at the rank that posted.
pub const SPOILED: u64 = 1 << 11;
const ROOT_SHIFT: u32 = 4;
const ROOT_MASK: u64 = 0x7f;
pub const SLIP_LEN_MASK: u64 = 0xf;
pub const LEN_MASK: u64 = (1 << LEN_BITS) - 1;

impl Heading {
    #[inline]
    pub fn of(operation: &Operation<'_>, ranks: usize) -> Self {
        let (kind, root) = match operation {
            Operation::Barrier => (Kind::Barrier, 0),
            Operation::Bcast { root, .. } => (Kind::Bcast, *root),
            Operation::Reduce { root, .. } => (Kind::Reduce, *root),
            Operation::Allreduce(_) => (Kind::Allreduce, 0),
            Operation::ReduceScatter { .. } => (Kind::ReduceScatter, 0),
            Operation::Gather(rooted) => (if rooted.is_even { Kind::Gather } else { Kind::Gatherv }, rooted.root),
            Operation::Scatter(rooted) => (if rooted.is_even { Kind::Scatter } else { Kind::Scatterv }, rooted.root),
            Operation::Allgather { receive: Layout::Uneven(_), .. } => (Kind::Allgatherv, 0),
            Operation::Alltoall { receive: Layout::Uneven(_), .. } => (Kind::Alltoallv, 0),
            Operation::Allgather { .. } => (Kind::Allgather, 0),
            Operation::Alltoall { .. } => (Kind::Alltoall, 0),
        };
        let len = if kind == Kind::Allgatherv { 0 } else { operation.bytes(ranks).unwrap_or(0) };
        Self { kind, root, len }
    }

    /// Whether no rank that agrees with it has anything to do.
    #[inline(always)]
    pub fn moves_nothing(self) -> bool {
        use Kind::{Allgatherv, Alltoallv, Barrier, Gatherv, Scatterv};
        self.len == 0 && !matches!(self.kind, Barrier | Gatherv | Scatterv | Allgatherv | Alltoallv)
    }

    #[inline(always)]
    pub(super) fn stamp(self, round: u64) -> u64 {
        round << ROUND_SHIFT | (self.kind as u64) << KIND_SHIFT | (self.root as u64 & ROOT_MASK) << ROOT_SHIFT
    }
}

#[inline(always)]
pub fn is_of_one_round(stamp: u64, other: u64) -> bool {
    (stamp ^ other) >> ROUND_SHIFT == 0
}
