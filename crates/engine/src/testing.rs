//! Whole jobs inside one thread, for tests of the engine and of the algorithms above it.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use tutti_boot::nodes::{Cluster, Directory, Doors, NodeRecord, Secret};
use tutti_params::Params;
use tutti_sys::lock::BiasedLock;
use tutti_sys::memory::memfd;

use crate::{Engine, Outcome, Request, Roster, Setup};

struct Immortals;

impl Roster for Immortals {
    fn has_ended(&self, _: u32) -> bool {
        false
    }

    fn ended_count(&self) -> u32 {
        0
    }

    fn is_launcher_lost(&self) -> bool {
        false
    }
}

/// The engines of a job. They must be driven by [`run`] or `progress`, because a wait would block the other ranks.
pub fn world(size: usize) -> Vec<&'static Engine> {
    world_with(size, || Box::new(Immortals))
}

pub fn world_with(size: usize, roster: impl Fn() -> Box<dyn Roster>) -> Vec<&'static Engine> {
    let segment = memfd(c"tutti-test", 0).expect("a memfd");
    let job = tutti_sys::process::random() as u32;
    (0..size as u32).map(|rank| start(job, rank, size as u32, segment.as_fd(), None, roster())).collect()
}

/// The engines on the `started` nodes of a job, node by node. They talk over loopback, where packets take time, so
/// [`run`] cannot drive them.
pub fn cluster(node_of: &[u32], started: &[u32]) -> Vec<&'static Engine> {
    let mut records = vec![NodeRecord::default(); node_of.iter().max().map_or(0, |&last| last as usize + 1)];
    node_of.iter().for_each(|&node| records[node as usize].ports.push(0));
    let open = |&node: &u32| {
        let record = &mut records[node as usize];
        let doors = Doors::open(record.ports.len(), &Params { pretend_nodes: 2, ..Params::default() }).expect("ports");
        *record = doors.record;
        (node, doors.listeners)
    };
    let listeners: Vec<_> = started.iter().map(open).collect();
    let directory = Directory::write(&Secret::random().expect("a secret"), node_of, &records).expect("a memfd");
    let directory = Arc::new(Directory::open(directory.as_fd()).expect("a directory"));
    let (job, size, mut engines) = (tutti_sys::process::random() as u32, node_of.len() as u32, Vec::new());
    for (node, listeners) in listeners {
        let segment = memfd(c"tutti-test", 0).expect("a memfd");
        for (&rank, listener) in directory.ranks_on(node).iter().zip(listeners) {
            let cluster = Cluster { directory: directory.clone(), listener };
            engines.push(start(job, rank, size, segment.as_fd(), Some(&cluster), Box::new(Immortals)));
        }
    }
    engines
}

fn start(
    job: u32,
    rank: u32,
    size: u32,
    segment: BorrowedFd<'_>,
    cluster: Option<&Cluster>,
    roster: Box<dyn Roster>,
) -> &'static Engine {
    let lock = Box::leak(Box::new(BiasedLock::new()));
    std::mem::forget(lock.lock());
    let setup = Setup { lock, job, rank, size, segment, cluster, simulation: None, crowded: false, roster };
    Box::leak(Box::new(Engine::new(setup).expect("an engine")))
}

/// Lets the engines take turns until each has completed its request.
///
/// # Panics
/// On a deadlock.
pub fn run(engines: &[&'static Engine], requests: Vec<Request>) -> Vec<Outcome> {
    let ranks = || engines.iter().zip(&requests);
    while !ranks().all(|(engine, &request)| engine.is_complete(request)) {
        let busy = engines.iter().filter(|engine| engine.step()).count();
        assert!(busy > 0, "deadlock");
    }
    ranks().map(|(engine, &request)| engine.take(request)).collect()
}
