//! Which processes are on the same node.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Comm;
use crate::error::Result;
use crate::process::Process;
use crate::runtime::link;

/// A number that the members of `comm` have in common if they are on one node.
pub(crate) fn identity(process: &Process, comm: &Comm) -> Result<u64> {
    let (engine, channel) = (process.engine(), comm.channel());
    let node = engine.node_of(engine.me()).unwrap_or(0);
    if engine.is_within_this_job(channel.local()) && engine.is_within_this_job(channel.remote()) {
        return Ok(node.into());
    }
    // Each job numbers its nodes for itself. Memory is passed through abstract sockets, so their namespace counts.
    let mut hasher = DefaultHasher::new();
    (fs::read("/proc/sys/kernel/random/boot_id").ok(), fs::read_link("/proc/self/ns/net").ok()).hash(&mut hasher);
    // Pretended nodes differ in nothing else.
    let earlier_nodes_here = link::launcher()?.cluster().map_or(0, |cluster| {
        let host = |node| cluster.directory.record(node).host;
        let own = host(node);
        (0..node).filter(|&other| host(other) == own).count()
    });
    earlier_nodes_here.hash(&mut hasher);
    Ok(hasher.finish())
}
