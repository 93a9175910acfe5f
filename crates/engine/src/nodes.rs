//! Which peers are on which node.

use crate::{Engine, Group, Peer};

impl Engine {
    /// Whether this process's job has ranks on several nodes.
    #[inline(always)]
    pub fn spans_nodes(&self) -> bool {
        self.directory.as_ref().is_some_and(|directory| !self.is_simulated() || directory.node_count() > 1)
    }

    /// A number that all ranks of the job agree on, or `None` for a process of another job.
    #[inline]
    pub fn node_of(&self, peer: Peer) -> Option<u32> {
        self.is_of_this_job(peer).then(|| self.directory.as_ref().map_or(0, |directory| directory.node_of(peer.0)))
    }

    /// Whether `peer` is a rank of this job on this node.
    #[inline]
    pub fn shares_memory_with(&self, peer: Peer) -> bool {
        self.node_of(peer) == self.node_of(self.me())
    }

    #[inline]
    pub fn is_within_this_node(&self, group: &Group) -> bool {
        self.is_within_this_job(group)
            && (!self.spans_nodes() || group.peers().all(|peer| self.shares_memory_with(peer)))
    }
}
