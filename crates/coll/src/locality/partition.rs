//! Divides ranks into groups, as one level of a hierarchy asks.

use std::collections::BTreeMap;

use tutti_params::{Partition, Split};

use super::place::Place;

/// For each rank, the lowest rank of its group.
#[derive(Clone)]
pub struct Heads(pub Vec<u32>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bond {
    Listed(usize),
    Shares(u32),
    Alone(usize),
}

impl Heads {
    pub fn new(places: &[Place], partition: &Partition) -> Self {
        let mut groups = BTreeMap::<Bond, Vec<u32>>::new();
        for (rank, place) in (0..).zip(places) {
            let list = partition.listed.iter().position(|list| list.iter().any(|range| range.contains(&rank)));
            let shared = || place.holder(partition.shared?.0).map(Bond::Shares);
            let bond = list.map(Bond::Listed).or_else(shared).unwrap_or(Bond::Alone(rank as usize));
            groups.entry(bond).or_default().push(rank);
        }
        let mut heads = vec![0; places.len()];
        for (bond, ranks) in &groups {
            let pieces = match (bond, partition.shared) {
                (Bond::Shares(_), Some((_, Split::Into(pieces)))) => ranks.len().min(pieces as usize),
                (Bond::Shares(_), Some((_, Split::AtMost(most)))) => ranks.len().div_ceil(most as usize),
                _ => 1,
            };
            let start = |piece: usize| (piece * ranks.len()).div_ceil(pieces);
            for piece in (0..pieces).map(|piece| &ranks[start(piece)..start(piece + 1)]) {
                piece.iter().for_each(|&rank| heads[rank as usize] = piece[0]);
            }
        }
        Self(heads)
    }

    pub fn group_count(&self) -> usize {
        (0..).zip(&self.0).filter(|&(rank, &head)| rank == head).count()
    }

    /// Cuts each group that lies in several of `outer`'s.
    pub fn within(&self, outer: &Self) -> Self {
        let mut firsts = BTreeMap::new();
        Self((0..).zip(self.0.iter().zip(&outer.0)).map(|(rank, pair)| *firsts.entry(pair).or_insert(rank)).collect())
    }
}
