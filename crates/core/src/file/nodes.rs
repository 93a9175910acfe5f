//! The ranks of a file that is open on several nodes.

use std::collections::HashMap;

use super::agreement::Party;
use crate::comm::{Comm, node};
use crate::error::Result;
use crate::process::Process;

pub(super) struct Nodes {
    pub count: usize,
    /// The order in which ranks become aggregators: each node's first, then each node's second, and so on.
    pub aggregators: Vec<usize>,
}

impl Nodes {
    /// Collective. `None` if all ranks are on one node.
    pub fn of(process: &Process, party: &Party, comm: &Comm) -> Result<Option<Self>> {
        let engine = process.engine();
        if engine.is_within_this_node(comm.channel().local()) {
            return Ok(None);
        }
        let sites = engine.block_on(party.meeting.allgather(&[node::identity(process, comm)? as usize]))?;
        Ok(Some(Self::from_sites(&sites)).filter(|nodes| nodes.count > 1))
    }

    fn from_sites(sites: &[usize]) -> Self {
        let mut seated = HashMap::<usize, usize>::new();
        let seats: Vec<usize> =
            sites.iter().map(|&site| *seated.entry(site).and_modify(|n| *n += 1).or_default()).collect();
        let mut aggregators: Vec<usize> = (0..sites.len()).collect();
        aggregators.sort_by_key(|&rank| seats[rank]);
        Self { count: seated.len(), aggregators }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_node_has_an_aggregator_before_any_has_two() {
        let nodes = Nodes::from_sites(&[7, 7, 7, 3, 9, 3]);
        assert_eq!((nodes.count, nodes.aggregators), (3, vec![0, 3, 4, 1, 5, 2]));
    }
}
