//! Collective algorithms and their selection.
//!
//! A [`Collective`] holds one rank's arguments. Each algorithm is written once, as an `async fn` over a [`Call`].
//! [`Team::run`] polls it on the stack with leaves that block; [`Team::perform`] gives the same future with leaves that
//! suspend, for nonblocking and persistent calls. [`Meeting`] offers the same on slices, for the library's own use.
//!
//! The algorithms and their rules make up the component `tuned`. A call is first offered to `xhc`, `acoll`, `han` and
//! `ucc`, if the job has them.

mod algorithms;
mod blocks;
mod board;
mod call;
mod components;
mod locality;
mod meeting;
mod node_rules;
mod observation;
mod reduction;
mod scratch;
mod selection;
mod team;
mod tree;

pub use algorithms::allgather::Allgather;
pub use algorithms::allreduce::Allreduce;
pub use algorithms::alltoall::Alltoall;
pub use algorithms::barrier::Barrier;
pub use algorithms::bcast::Bcast;
pub use algorithms::gather::{Gather, Scatter};
pub use algorithms::neighbour::{Edges, Neighbourhood};
pub use algorithms::reduce::Reduce;
pub use algorithms::reduce_scatter::{ReduceScatter, Shares};
pub use algorithms::scan::Scan;
pub use algorithms::{Collective, Root};
pub use blocks::{Blocks, Even, Uneven};
pub use board::{OtherCall, Shortcut};
pub use call::{Call, ShortMessage};
#[doc(hidden)]
pub use components::ucc_layouts;
pub use components::{NodeMap, UccFailure, component_order, ucc_version};
pub use meeting::{Meeting, Word, allgather, allgatherv, allreduce, alltoall, alltoallv, barrier, bcast};
pub use reduction::{Combine, Reduction};
pub use selection::Selection;
pub use team::{Team, Ticket};
