//! Waiting for other members of a window.

use tutti_engine::Awaited;

use super::Window;
use crate::error::Result;

impl Window {
    /// Waits until `is_done`, which any member may have to bring about.
    pub(super) fn await_members(&self, is_done: impl FnMut() -> bool) -> Result<()> {
        self.await_as(|| self.awaited(0..0), || 0..self.targets.len(), is_done)
    }

    /// The same for what a member's service thread does, which works even while all ranks wait.
    pub(super) fn await_service(&self, is_done: impl FnMut() -> bool) -> Result<()> {
        self.await_as(|| Awaited::Outside("a window's service thread"), || 0..self.targets.len(), is_done)
    }

    /// Waits until `is_done`, or fails if one of the `awaited` ranks is lost. `is_done` is not called after it held.
    pub(super) fn await_ranks<Ranks: Iterator<Item = usize>>(
        &self,
        awaited: impl Fn() -> Ranks,
        is_done: impl FnMut() -> bool,
    ) -> Result<()> {
        self.await_as(|| self.awaited(awaited()), &awaited, is_done)
    }

    #[cold]
    pub(super) fn awaited(&self, ranks: impl Iterator<Item = usize>) -> Awaited {
        let name = match &*String::from_utf8_lossy(&self.name.borrow()) {
            "" => format!("{:?}", self.handle),
            name => format!("window {name:?}"),
        };
        Awaited::Object { name, peers: ranks.map(|rank| self.targets[rank].peer).collect() }
    }

    pub(super) fn await_as<Ranks: Iterator<Item = usize>>(
        &self,
        describe: impl Fn() -> Awaited,
        awaited: impl Fn() -> Ranks,
        mut is_done: impl FnMut() -> bool,
    ) -> Result<()> {
        let (mut done, mut lost) = (is_done(), None);
        if !done {
            self.engine.wait_on(describe, || {
                // In this order, because a peer may do its part and end straight away.
                lost = self.first_lost(awaited()).filter(|&rank| awaited().any(|still| still == rank));
                done = done || is_done();
                done || lost.is_some()
            })?;
        }
        match lost {
            Some(rank) if !done => Err(Box::new(self.engine.loss_of(self.targets[rank].peer)).into()),
            _ => Ok(()),
        }
    }

    pub(super) fn first_lost(&self, mut ranks: impl Iterator<Item = usize>) -> Option<usize> {
        ranks.find(|&rank| self.engine.is_lost(self.targets[rank].peer))
    }

    pub(super) fn wake(&self, rank: usize) {
        self.engine.wake(self.targets[rank].peer);
    }
}
