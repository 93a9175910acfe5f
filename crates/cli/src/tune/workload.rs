//! What is timed.

use std::fmt;

use crate::mpi::Pattern;

/// Bounds a rank's buffers, in doubles.
const LONGEST_SPAN: usize = 2 << 20;

/// An operation at one size. `bytes` is counted as rules count it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trial {
    pub operation: &'static str,
    pub bytes: usize,
}

/// The calls that make up each operation. The rules for gather also govern scatter.
const OPERATIONS: [(&str, &[Pattern]); 11] = [
    ("barrier", &[Pattern::Barrier]),
    ("bcast", &[Pattern::Bcast]),
    ("reduce", &[Pattern::Reduce]),
    ("allreduce", &[Pattern::Allreduce]),
    ("reduce_scatter", &[Pattern::ReduceScatter]),
    ("scan", &[Pattern::Scan]),
    ("gather", &[Pattern::Gather, Pattern::Scatter]),
    ("allgather", &[Pattern::Allgather]),
    ("alltoall", &[Pattern::Alltoall]),
    ("pingpong", &[Pattern::Pass]),
    ("shift", &[Pattern::Shift]),
];

impl Trial {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, bytes) = text.split_once('/')?;
        let (operation, _) = OPERATIONS.into_iter().find(|&(known, _)| known == name)?;
        Some(Self { operation, bytes: bytes.parse().ok()? })
    }

    pub fn patterns(self) -> &'static [Pattern] {
        OPERATIONS.into_iter().find(|&(known, _)| known == self.operation).expect("plans name known operations").1
    }

    /// The count of doubles that the calls are given.
    pub fn count(self, ranks: usize) -> usize {
        let is_total = matches!(self.patterns()[0], Pattern::Allgather | Pattern::ReduceScatter);
        self.bytes / size_of::<f64>() / if is_total { ranks } else { 1 }
    }

    /// How many doubles each buffer needs.
    pub fn span(self, ranks: usize) -> usize {
        self.patterns()[0].span(self.count(ranks), ranks)
    }

    pub fn suits(self, ranks: usize) -> bool {
        if self.operation == "barrier" { self.bytes == 0 } else { (1..=LONGEST_SPAN).contains(&self.span(ranks)) }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.operation, self.bytes)
    }
}
