//! Active-target synchronisation: fences, and post, start, complete and wait.

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use tutti_engine::Group;
use tutti_engine::remote::Completion;

use super::board::Roll;
use super::epoch::{Access, Assertions, sync_error};
use super::{Flavor, Window};
use crate::error::{Class, Error, Result};

impl Window {
    /// Operations take effect at once, so even a fence that completes none must keep them from arriving early.
    pub fn fence(&self, assertions: Assertions) -> Result<()> {
        self.require_no_epoch()?;
        self.complete_and_meet()?;
        self.epochs.fenced.set(!assertions.no_succeed);
        Ok(())
    }

    pub fn post(&self, origins: &Group) -> Result<()> {
        self.require_no_exposure_group()?;
        let origins = self.ranks_of(origins)?;
        let signalled = self.signal(&origins, Roll::Posted);
        self.epochs.exposure_group.replace(Some(origins));
        signalled
    }

    pub fn start(&self, targets: &Group) -> Result<()> {
        self.require_no_access_group()?;
        self.require_no_locks()?;
        let targets = self.ranks_of(targets)?;
        self.collect(&targets, Roll::Posted)?;
        targets.iter().for_each(|&rank| self.targets[rank].access.set(Access::Started));
        self.epochs.fenced.set(false);
        self.epochs.access_group.replace(Some(targets));
        Ok(())
    }

    pub fn complete(&self) -> Result<()> {
        let targets =
            self.epochs.access_group.take().ok_or_else(|| sync_error("No epoch of MPI_Win_start is open."))?;
        targets.iter().for_each(|&rank| self.targets[rank].access.set(Access::Closed));
        let signalled = self.signal(&targets, Roll::Completed);
        // Only the target of a dynamic window has anything to say about the operations.
        let completion = if self.flavor == Flavor::Dynamic { Completion::Remote } else { Completion::Local };
        signalled.and(self.complete_orders(None, completion))
    }

    pub fn wait(&self) -> Result<()> {
        let collected = self.collect(&self.origins()?, Roll::Completed);
        self.epochs.exposure_group.take();
        collected
    }

    /// Ends the exposure epoch if that needs no waiting.
    pub fn test(&self) -> Result<bool> {
        let origins = self.origins()?;
        self.engine.progress();
        let mut missing = origins.iter().copied().filter(|&rank| !self.has_signal(rank, Roll::Completed)).peekable();
        if missing.peek().is_some() && self.first_lost(missing).is_none() {
            self.engine.poll_failed();
            return Ok(false);
        }
        self.wait().map(|()| true)
    }

    /// Returns when the operations of all members are complete.
    pub(super) fn complete_and_meet(&self) -> Result<()> {
        if let Some(far) = &self.far {
            return self.complete_orders(None, Completion::Remote).and(far.barrier(self));
        }
        let barrier = self.board.barrier();
        let round = barrier.round.load(SeqCst);
        if barrier.arrived.fetch_add(1, SeqCst) as usize + 1 < self.targets.len() {
            return self.await_members(|| barrier.round.load(SeqCst) != round);
        }
        barrier.arrived.store(0, SeqCst);
        barrier.round.store(round.wrapping_add(1), SeqCst);
        (0..self.targets.len()).filter(|&rank| rank != self.rank).for_each(|rank| self.wake(rank));
        Ok(())
    }

    /// One bit per pair is enough: a target cannot post again before the origin has started and completed.
    fn signal(&self, ranks: &[usize], roll: Roll) -> Result<()> {
        if let Some(far) = &self.far {
            return ranks.iter().map(|&rank| far.signal(&self.targets[rank], roll as u8)).fold(Ok(()), Result::and);
        }
        for &rank in ranks {
            self.board.roll(rank, roll).insert(self.rank);
            self.wake(rank);
        }
        Ok(())
    }

    fn has_signal(&self, from: usize, roll: Roll) -> bool {
        match &self.far {
            Some(far) => far.has_signal(&self.targets[from], roll as u8),
            None => self.board.roll(self.rank, roll).contains(from),
        }
    }

    /// Waits for a signal from each of `ranks`.
    fn collect(&self, ranks: &[usize], roll: Roll) -> Result<()> {
        let missing = || ranks.iter().copied().filter(|&rank| !self.has_signal(rank, roll));
        self.await_ranks(missing, || missing().next().is_none())?;
        match &self.far {
            Some(far) => ranks.iter().for_each(|&rank| _ = far.take_signal(&self.targets[rank], roll as u8)),
            None => ranks.iter().for_each(|&rank| self.board.roll(self.rank, roll).remove(rank)),
        }
        Ok(())
    }

    fn origins(&self) -> Result<Rc<[usize]>> {
        self.epochs.exposure_group.borrow().clone().ok_or_else(|| sync_error("No epoch of MPI_Win_post is open."))
    }

    fn ranks_of(&self, group: &Group) -> Result<Rc<[usize]>> {
        let outsider = |rank| Error::new(Class::Group, format!("Rank {rank} of the group is no member of the window."));
        group.peers().enumerate().map(|(rank, peer)| self.group.rank_of(peer).ok_or_else(|| outsider(rank))).collect()
    }
}
