//! A collective's arguments without type parameters, so that each component is compiled once.

use tutti_datatype::{Basic, Buffer, Family};

use crate::{Blocks, Combine, Even, Reduction, Root, Shares, Uneven};

/// A call on an intracommunicator that a component might serve.
pub enum Operation<'a> {
    Barrier,
    Bcast { buffer: &'a Buffer, root: usize },
    Reduce { reduction: AnyReduction<'a>, root: usize },
    Allreduce(AnyReduction<'a>),
    ReduceScatter { reduction: AnyReduction<'a>, shares: &'a Shares },
    Gather(Rooted<'a>),
    Scatter(Rooted<'a>),
    Allgather { send: Option<&'a Buffer>, receive: Layout<'a> },
    Alltoall { send: Option<Layout<'a>>, receive: Layout<'a> },
}

pub type AnyReduction<'a> = Reduction<&'a dyn Combine>;

/// The arguments of a gather or scatter.
pub struct Rooted<'a> {
    pub own: Option<&'a Buffer>,
    pub all: Option<Layout<'a>>,
    pub root: usize,
    pub is_even: bool,
}

#[derive(Clone, Copy)]
pub enum Layout<'a> {
    Even(&'a Even),
    Uneven(&'a Uneven),
}

impl Root {
    pub(crate) fn rank(self) -> Option<usize> {
        if let Self::Rank(rank) = self { Some(rank) } else { None }
    }
}

impl Layout<'_> {
    pub fn block(self, rank: usize) -> Buffer {
        match self {
            Self::Even(blocks) => blocks.block(rank),
            Self::Uneven(blocks) => blocks.block(rank),
        }
    }

    pub fn total(self, ranks: usize) -> usize {
        match self {
            Self::Even(blocks) => blocks.total(ranks),
            Self::Uneven(blocks) => blocks.total(ranks),
        }
    }

    /// The length of every block, if they have one.
    pub fn even_len(self) -> Option<usize> {
        matches!(self, Self::Even(_)).then(|| self.total(1))
    }
}

impl Rooted<'_> {
    /// The length of every block, if they have one.
    pub fn even_len(&self) -> Option<usize> {
        self.all.map(|all| all.total(1)).or(self.own.map(Buffer::len)).filter(|_| self.is_even)
    }
}

impl Operation<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::Bcast { .. } => "bcast",
            Self::Reduce { .. } => "reduce",
            Self::Allreduce(_) => "allreduce",
            Self::ReduceScatter { .. } => "reduce_scatter",
            Self::Gather(_) => "gather",
            Self::Scatter(_) => "scatter",
            Self::Allgather { .. } => "allgather",
            Self::Alltoall { .. } => "alltoall",
        }
    }

    /// The bytes that `tuned`'s rules count, if every rank knows them.
    #[inline]
    pub fn bytes(&self, ranks: usize) -> Option<usize> {
        match self {
            Self::Barrier => Some(0),
            Self::Bcast { buffer, .. } => Some(buffer.len()),
            Self::Reduce { reduction, .. } | Self::Allreduce(reduction) | Self::ReduceScatter { reduction, .. } => {
                Some(reduction.input().bytes())
            }
            Self::Gather(rooted) | Self::Scatter(rooted) => rooted.even_len(),
            Self::Allgather { receive, .. } => Some(receive.total(ranks)),
            Self::Alltoall { receive, .. } => receive.even_len(),
        }
    }

    /// The length of this rank's own block, for the `v` forms.
    pub fn own_bytes(&self, rank: usize) -> usize {
        match *self {
            Self::Gather(Rooted { own: Some(own), .. }) | Self::Scatter(Rooted { own: Some(own), .. }) => own.len(),
            Self::Gather(Rooted { all: Some(all), .. })
            | Self::Scatter(Rooted { all: Some(all), .. })
            | Self::Alltoall { receive: all, .. } => all.block(rank).len(),
            _ => 0,
        }
    }

    /// Whether the result may depend on how the operands are bracketed.
    pub fn may_round(&self) -> bool {
        let (Self::Reduce { reduction, .. } | Self::Allreduce(reduction) | Self::ReduceScatter { reduction, .. }) =
            self
        else {
            return false;
        };
        let is_exact = |basic: Basic| matches!(basic.family(), Family::Integer | Family::Logical | Family::Byte);
        reduction.operation().predefined().is_none() || !reduction.datatype().uniform().is_some_and(is_exact)
    }

    #[inline]
    pub fn moves_nothing(&self, ranks: usize) -> bool {
        !matches!(self, Self::Barrier) && self.bytes(ranks) == Some(0)
    }
}
