//! How a communicator's ranks lie on nodes. Every member works it out alone.

use std::collections::HashMap;
use std::ops::Range;

use tutti_engine::{Channel, Group};

use crate::components::NodeMap;

/// Nodes are numbered in the order of their lowest ranks, which are their *leaders*. A rank's *place* is its index when
/// ranks are sorted by node.
pub struct Hierarchy {
    rank_at: Box<[u32]>,
    place_of: Box<[u32]>,
    /// Each node's first place, and then the number of ranks.
    starts: Box<[usize]>,
    /// This rank's node.
    pub node: usize,
    pub most_per_node: usize,
    /// Whether each rank's place is its rank, so that reducing node by node keeps rank order.
    pub is_in_rank_order: bool,
    pub within: Level,
    /// Present at leaders.
    pub between: Option<Level>,
}

/// Some of a communicator's ranks. Their messages have the call's own context and tag.
pub struct Level {
    pub channel: Channel,
    /// The communicator's rank of each member.
    pub ranks: Box<[u32]>,
    /// Added to a member's rank in envelopes, which keeps the levels' messages apart.
    pub first_source: usize,
    pub name: &'static str,
}

impl Hierarchy {
    /// `None` unless there are several nodes, and one has several ranks.
    pub fn new(channel: &Channel, node_of: &NodeMap) -> Option<Self> {
        // Asked first and cheaply: the tables below take over 100 bytes a node, in each of thousands of simulated ranks.
        let mut distinct = channel.local().peers().map(&**node_of).collect::<Option<Vec<_>>>()?;
        distinct.sort_unstable();
        distinct.dedup();
        if distinct.len() == 1 || distinct.len() == channel.local().len() {
            return None;
        }
        let (group, mut numbers, mut nodes) = (channel.local(), HashMap::new(), Vec::<Vec<u32>>::new());
        for (rank, peer) in (0..).zip(group.peers()) {
            let number = *numbers.entry(node_of(peer)?).or_insert(nodes.len());
            nodes.resize_with(numbers.len(), Vec::new);
            nodes[number].push(rank);
        }
        let rank_at: Box<[u32]> = nodes.concat().into();
        let mut place_of = vec![0; group.len()];
        (0..).zip(&rank_at).for_each(|(place, &rank)| place_of[rank as usize] = place);
        let level = |ranks: Box<[u32]>, depth: usize, name| {
            let own = ranks.binary_search(&(channel.rank() as u32)).ok()?;
            let members = Group::new(ranks.iter().map(|&rank| group.peer(rank as usize)).collect());
            let channel = Channel::intra(channel.context(), members, own);
            Some(Level { channel, ranks, first_source: depth * group.len(), name })
        };
        let node = numbers[&node_of(group.peer(channel.rank()))?];
        Some(Self {
            is_in_rank_order: rank_at.is_sorted(),
            rank_at,
            place_of: place_of.into(),
            starts: starts_of(nodes.iter().map(Vec::len)).into(),
            node,
            most_per_node: nodes.iter().map(Vec::len).max()?,
            within: level(nodes[node].as_slice().into(), 1, "within a node")?,
            between: level(nodes.iter().map(|ranks| ranks[0]).collect(), 2, "between nodes"),
        })
    }

    pub fn size(&self) -> usize {
        self.rank_at.len()
    }

    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether all nodes have equally many ranks.
    pub fn is_uniform(&self) -> bool {
        self.node_count() * self.most_per_node == self.size()
    }

    pub fn places_on(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    pub fn rank_at(&self, place: usize) -> usize {
        self.rank_at[place] as usize
    }

    pub fn place_of(&self, rank: usize) -> usize {
        self.place_of[rank] as usize
    }

    /// A rank's node, and its rank within that node.
    pub fn locate(&self, rank: usize) -> (usize, usize) {
        let place = self.place_of(rank);
        let node = self.starts.partition_point(|&start| start <= place) - 1;
        (node, place - self.starts[node])
    }
}

/// Where each of some lengths starts when they lie back to back, and then where the last ends.
pub fn starts_of(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let add = |end: &mut usize, len| {
        *end += len;
        Some(*end)
    };
    std::iter::once(0).chain(lengths.scan(0, add)).collect()
}
