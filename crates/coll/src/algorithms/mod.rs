//! One module for each operation: its arguments, its rules, and its algorithms with their cost on p ranks and n bytes.
//!
//! Algorithms for large data or for intercommunicators are boxed, which keeps the futures of small calls small.

pub mod allgather;
pub mod allreduce;
pub mod alltoall;
pub mod barrier;
pub mod bcast;
mod fold;
pub mod gather;
mod halving;
pub mod neighbour;
mod patterns;
pub mod reduce;
pub mod reduce_scatter;
pub mod scan;

use std::iter::successors;
use std::ops::Range;

use crate::board::Heading;
use crate::components::operation::Operation;
use crate::{Call, Shortcut};

/// One rank's arguments to a collective. It may be run any number of times.
pub trait Collective {
    /// Whether a message shorter than its buffer is an error. The `v` and `w` collectives let it pass, because
    /// programs written for other MPIs give the size of a buffer as its receive count.
    const EXACT: bool = true;

    /// Runs the algorithm that `tuned` chooses.
    fn run(&self, call: &Call<'_>) -> impl Future<Output = ()>;

    /// The arguments as other components take them. `None` leaves the call to `tuned`.
    fn operation(&self) -> Option<Operation<'_>> {
        None
    }

    /// Tries to run the call at once. Unless it is overridden, that is only for calls that move nothing.
    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let heading = Heading::of(&self.operation()?, shortcut.size());
        if heading.moves_nothing() { shortcut.skip(heading) } else { None }
    }
}

/// The root of a collective, as this rank names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// On an intercommunicator, a rank of the remote group.
    Rank(usize),
    /// This rank of an intercommunicator (`MPI_ROOT`).
    Here,
    /// Another rank of this rank's group of an intercommunicator (`MPI_PROC_NULL`).
    Bystander,
}

/// 1, 2, 4 and so on, below `limit`.
#[inline]
fn doublings(limit: usize) -> impl Iterator<Item = usize> {
    successors(Some(1), |distance| Some(distance * 2)).take_while(move |&distance| distance < limit)
}

/// Cuts `0..len` into runs of `step`; the last may be shorter.
#[inline]
fn segments(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    successors(Some(0), move |start| Some(start + step))
        .take_while(move |&start| start < len)
        .map(move |start| start..len.min(start + step))
}

/// The items that fall to `ranks` when `len` items are shared out evenly among `size` ranks.
#[inline]
fn share(len: usize, size: usize, ranks: Range<usize>) -> Range<usize> {
    let start = |rank: usize| rank * (len / size) + rank.min(len % size);
    start(ranks.start)..start(ranks.end)
}

/// The items that fall to one rank.
#[inline]
fn share_of(len: usize, size: usize, rank: usize) -> Range<usize> {
    share(len, size, rank..rank + 1)
}
