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
/// The call has failed at the rank that posted.
pub const SPOILED: u64 = 1 << 11;
const ROOT_SHIFT: u32 = 4;
const ROOT_MASK: u64 = 0x7f;
pub const SLIP_LEN_MASK: u64 = 0xf;
pub const LEN_MASK: u64 = (1 << LEN_BITS) - 1;

impl Heading {
    pub fn of(operation: &Operation<'_>, ranks: usize) -> Self {
        let (kind, root) = match operation {
            Operation::Barrier => (Kind::Barrier, 0),
            Operation::Bcast { root, .. } => (Kind::Bcast, *root),
            Operation::Reduce { root, .. } => (Kind::Reduce, *root),
            Operation::Allreduce(_) => (Kind::Allreduce, 0),
            Operation::ReduceScatter { .. } => (Kind::ReduceScatter, 0),
            Operation::Gather(rooted) => (Kind::Gather, rooted.root),
            Operation::Scatter(rooted) => (Kind::Scatter, rooted.root),
            Operation::Allgather { .. } => (Kind::Allgather, 0),
            Operation::Alltoall { .. } => (Kind::Alltoall, 0),
        };
        let may_differ = matches!(operation, Operation::Allgather { receive: Layout::Uneven(_), .. });
        Self { kind, root, len: operation.bytes(ranks).filter(|_| !may_differ).unwrap_or(0) }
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
