//! `han`: collectives in two levels, within each node and between the nodes' leaders, so that data reaches a node once.
//!
//! A level is an ordinary collective on fewer ranks. Large data goes in segments, with both levels at work at once.

mod alltoall;
mod blocks;
mod hierarchy;
mod pipeline;
mod vectors;

use std::rc::Rc;

use tutti_datatype::Buffer;

pub use self::hierarchy::{Hierarchy, Level};
use super::NodeMap;
use super::node::Node;
use super::operation::Operation;
use super::ucc::Ucc;
use crate::algorithms::barrier::signal_and_await;
use crate::selection::KIB;
use crate::{Barrier, Bcast, Call, Collective, Root};

/// Gathers, scatters and alltoalls save messages between nodes but no bytes, so larger blocks are better sent directly.
const MOST_ROOTED_BLOCK_BYTES: usize = 16 * KIB;
const MOST_ALLTOALL_BLOCK_BYTES: usize = KIB;
/// A leader holds all of its node's blocks of an alltoall, twice.
const MOST_ALLTOALL_NODE_BYTES: usize = 8192 * KIB;

pub struct Han {
    pub nodes: NodeMap,
    pub segment_bytes: usize,
    /// Is offered each level's collectives before `tuned`.
    pub ucc: Option<Rc<Ucc>>,
    /// Are offered the lower level's next.
    pub within: Vec<Rc<Node>>,
}

/// One call, as `han` sees it.
#[derive(Clone, Copy)]
struct Levels<'a> {
    han: &'a Han,
    hierarchy: &'a Hierarchy,
    call: Call<'a>,
}

/// Whether two levels give the right result, and are likely to be faster than one.
pub fn gains(hierarchy: &Hierarchy, operation: &Operation<'_>) -> bool {
    match operation {
        Operation::Barrier | Operation::Bcast { .. } | Operation::Allgather { .. } => true,
        Operation::Reduce { reduction, .. } | Operation::Allreduce(reduction) => {
            hierarchy.is_in_rank_order || reduction.input().is_commutative()
        }
        Operation::Gather(rooted) | Operation::Scatter(rooted) => {
            rooted.even_len().is_some_and(|len| len <= MOST_ROOTED_BLOCK_BYTES)
        }
        Operation::Alltoall { receive, .. } => receive.even_len().is_some_and(|len| {
            len <= MOST_ALLTOALL_BLOCK_BYTES
                && len * hierarchy.size() * hierarchy.most_per_node <= MOST_ALLTOALL_NODE_BYTES
        }),
        Operation::ReduceScatter { .. } => false,
    }
}

impl Han {
    pub async fn run(&self, call: &Call<'_>, hierarchy: &Hierarchy, operation: &Operation<'_>) {
        let levels = Levels { han: self, hierarchy, call: *call };
        // A board tells rounds apart by their order, so those of two calls must not mingle.
        let series = call.team().holdings().series.of_tasks(call.series()).filter(|_| !self.within.is_empty());
        let _turn = if let Some(series) = &series { Some(series.turns.take(call).await) } else { None };
        match operation {
            Operation::Barrier => Box::pin(levels.barrier()).await,
            Operation::Bcast { buffer, root } => Box::pin(levels.bcast(buffer, *root)).await,
            Operation::Reduce { reduction, root } => Box::pin(levels.reduce(reduction, *root)).await,
            Operation::Allreduce(reduction) => Box::pin(levels.allreduce(reduction)).await,
            Operation::Gather(rooted) => Box::pin(levels.gather(rooted)).await,
            Operation::Scatter(rooted) => Box::pin(levels.scatter(rooted)).await,
            Operation::Allgather { send, receive } => Box::pin(levels.allgather(*send, *receive)).await,
            Operation::Alltoall { send, receive } => {
                Box::pin(levels.alltoall(send.unwrap_or(*receive), *receive)).await;
            }
            Operation::ReduceScatter { .. } => unreachable!("han declines it"),
        }
    }
}

impl Levels<'_> {
    fn is_leader(&self) -> bool {
        self.hierarchy.between.is_some()
    }

    /// How many ranks this node has.
    fn mates(&self) -> usize {
        self.hierarchy.within.ranks.len()
    }

    async fn within(&self, collective: impl Collective) {
        self.on(&self.hierarchy.within, collective).await;
    }

    /// Does nothing except at leaders.
    async fn between(&self, collective: impl Collective) {
        if let Some(level) = &self.hierarchy.between {
            self.on(level, collective).await;
        }
    }

    async fn on(&self, level: &Level, collective: impl Collective) {
        let call = self.call.on_level(level);
        if let Some(ucc) = &self.han.ucc
            && call.size() > 1
            && let Some(operation) = collective.operation().filter(|it| !it.moves_nothing(call.size()))
            && let Some(running) = Box::pin(ucc.start(&call, &operation)).await
        {
            call.team().observe_component(&call, &operation, "ucc", None);
            return running.finish(&call).await;
        }
        if std::ptr::eq(level, &self.hierarchy.within)
            && call.size() > 1
            && let Some(operation) = collective.operation()
        {
            for node in self.han.within.iter().filter(|node| node.takes(&call, &operation)) {
                if Box::pin(node.serve(&call, &operation)).await {
                    return;
                }
            }
        }
        collective.run(&call).await;
    }

    async fn bcast_within(&self, buffer: Buffer, seat: usize) {
        self.within(Bcast { buffer, root: Root::Rank(seat) }).await;
    }

    /// Moves data between two ranks of this node, if they differ. A root that is no leader needs this one hop more.
    async fn hand_over(&self, from: usize, to: usize, buffer: &Buffer) {
        let call = self.call.on_level(&self.hierarchy.within);
        if from != to && call.rank() == from {
            call.send(to, buffer).await;
        } else if from != to && call.rank() == to {
            call.receive(from, buffer).await;
        }
    }

    /// A leader hears from its node, meets the other leaders, and releases its node.
    async fn barrier(&self) {
        let node = self.call.on_level(&self.hierarchy.within);
        if self.han.within.iter().any(|component| component.takes(&node, &Operation::Barrier)) {
            self.within(Barrier).await;
            self.between(Barrier).await;
            self.within(Barrier).await;
        } else if self.is_leader() {
            signal_and_await(&node, 0..0, 1..node.size()).await;
            self.between(Barrier).await;
            signal_and_await(&node, 1..node.size(), 0..0).await;
        } else {
            signal_and_await(&node, 0..1, 0..1).await;
        }
    }
}
