//! Whole jobs inside one thread, for tests of the engine and of the algorithms above it.

use std::os::fd::AsFd;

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
    let start = |rank| {
        let lock = Box::leak(Box::new(BiasedLock::new()));
        std::mem::forget(lock.lock());
        let (size, segment) = (size as u32, segment.as_fd());
        let setup = Setup { lock, job, rank, size, segment, cluster: None, crowded: false, roster: roster() };
        &*Box::leak(Box::new(Engine::new(setup).expect("an engine")))
    };
    (0..size as u32).map(start).collect()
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
