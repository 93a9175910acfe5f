//! Passive-target synchronisation: locks, flushes and `MPI_Win_sync`.
//!
//! Within a node every operation is complete when its call returns, so a flush only orders memory. Each target has a
//! ticket lock: origins enter in the order in which they asked, and neighbours in the queue that want it shared enter
//! together.

use std::sync::atomic::Ordering::{AcqRel, SeqCst};
use std::sync::atomic::{AtomicU32, fence};

use tutti_engine::remote::{Completion, LockKind};

use super::epoch::{Access, Assertions, sync_error};
use super::pace::SYNCHRONISATION;
use super::{Target, Window};
use crate::error::{Error, Result};

impl Window {
    /// `rank` is `None` for `MPI_PROC_NULL`, here and in every other call on a window.
    pub fn lock(&self, kind: LockKind, rank: Option<i32>, assertions: Assertions) -> Result<()> {
        let Some(rank) = rank else { return Ok(()) };
        let target = self.target(rank)?;
        self.require_no_access_group()?;
        if target.access.get() != Access::Closed {
            return Err(sync_error(format!("This process has already locked rank {rank}; unlock it first.")));
        }
        self.epochs.fenced.set(false);
        self.acquire(target, kind, assertions)
    }

    pub fn unlock(&self, rank: Option<i32>) -> Result<()> {
        let Some(rank) = rank else { return Ok(()) };
        let target = self.target(rank)?;
        if self.epochs.locked_all.get() {
            return Err(sync_error("The lock was taken by MPI_Win_lock_all, so only MPI_Win_unlock_all releases it."));
        }
        if !target.access.get().is_locked() {
            return Err(not_locked(rank));
        }
        let released = self.release(target);
        self.pace(SYNCHRONISATION);
        released.and(self.complete_orders(Some(target), Completion::Remote))
    }

    pub fn lock_all(&self, assertions: Assertions) -> Result<()> {
        self.require_no_access_group()?;
        self.require_no_locks()?;
        self.epochs.fenced.set(false);
        let held = self.far.as_ref().filter(|_| !assertions.no_check).map_or(Ok(0), |far| far.share_at_once(self));
        let locked = held.and_then(|held| {
            self.targets[held..].iter().try_for_each(|target| self.acquire(target, LockKind::Shared, assertions))
        });
        match locked {
            Ok(()) => self.epochs.locked_all.set(true),
            Err(_) => _ = self.release_all(),
        }
        locked
    }

    pub fn unlock_all(&self) -> Result<()> {
        if !self.epochs.locked_all.get() {
            return Err(sync_error("No epoch of MPI_Win_lock_all is open."));
        }
        let released = self.release_all();
        self.pace(SYNCHRONISATION);
        released.and(self.complete_orders(None, Completion::Remote))
    }

    #[inline(always)]
    pub fn flush(&self, rank: Option<i32>, completion: Completion) -> Result<()> {
        let Some(rank) = rank else { return Ok(()) };
        let target = self.target(rank)?;
        if !target.access.get().is_locked() {
            return Err(not_locked(rank));
        }
        self.complete_orders(Some(target), completion)?;
        self.publish_stores();
        Ok(())
    }

    #[inline]
    pub fn flush_all(&self, completion: Completion) -> Result<()> {
        if self.epochs.locks.get() == 0 {
            return Err(sync_error("A flush needs an epoch of MPI_Win_lock or MPI_Win_lock_all, and none is open."));
        }
        self.complete_orders(None, completion)?;
        self.publish_stores();
        Ok(())
    }

    #[inline]
    pub fn sync(&self) {
        fence(SeqCst);
        self.pace(SYNCHRONISATION);
    }

    pub(super) fn release_all(&self) -> Result<()> {
        self.epochs.locked_all.set(false);
        let locked = self.targets.iter().filter(|target| target.access.get().is_locked());
        locked.map(|target| self.release(target)).fold(Ok(()), Result::and)
    }

    #[inline(always)]
    fn publish_stores(&self) {
        self.fence_stores();
        self.pace(SYNCHRONISATION);
    }

    /// Only a put needs the full fence, which keeps later loads from overtaking its stores; atomics have their own.
    #[inline(always)]
    pub(super) fn fence_stores(&self) {
        if self.has_unfenced_stores.replace(false) { fence(SeqCst) } else { fence(AcqRel) }
    }

    fn acquire(&self, target: &Target, kind: LockKind, assertions: Assertions) -> Result<()> {
        self.epochs.locks.set(self.epochs.locks.get() + 1);
        if assertions.no_check {
            fence(SeqCst);
            target.access.set(Access::LockedUnchecked);
            return Ok(());
        }
        target.access.set(Access::Queued);
        let acquired = match &self.far {
            Some(far) => far.lock(self, target, kind),
            None => self.take_turn(target, kind),
        };
        acquired.inspect_err(|_| self.close_access(target))?;
        target.access.set(if kind == LockKind::Shared { Access::LockedShared } else { Access::LockedExclusive });
        Ok(())
    }

    #[inline(always)]
    fn take_turn(&self, target: &Target, kind: LockKind) -> Result<()> {
        let turns = &self.board.station(target.rank).turns;
        let turn = if kind == LockKind::Shared { &turns.shared } else { &turns.exclusive };
        let ticket = turns.next_ticket.fetch_add(1, SeqCst);
        if turn.load(SeqCst) != ticket {
            self.board.ticket_holder(target.rank, ticket).store(self.rank as u32, SeqCst);
            self.await_members(|| turn.load(SeqCst) == ticket)?;
        }
        if kind == LockKind::Shared {
            self.pass_turn(target, &turns.shared);
        }
        Ok(())
    }

    fn release(&self, target: &Target) -> Result<()> {
        let (turns, access) = (|| &self.board.station(target.rank).turns, target.access.get());
        self.close_access(target);
        match (access, &self.far) {
            (Access::LockedUnchecked, _) => fence(SeqCst),
            (_, Some(far)) => return far.unlock(self, target),
            (Access::LockedShared, None) => self.pass_turn(target, &turns().exclusive),
            (_, None) => {
                self.pass_turn(target, &turns().shared);
                self.pass_turn(target, &turns().exclusive);
            }
        }
        Ok(())
    }

    pub(super) fn close_access(&self, target: &Target) {
        target.access.set(Access::Closed);
        self.epochs.locks.set(self.epochs.locks.get() - 1);
    }

    /// A waiter that has not yet entered its rank sees the new turn by itself; then a former one is woken in vain.
    fn pass_turn(&self, target: &Target, turn: &AtomicU32) {
        let ticket = turn.fetch_add(1, SeqCst).wrapping_add(1);
        if ticket != self.board.station(target.rank).turns.next_ticket.load(SeqCst) {
            self.wake(self.board.ticket_holder(target.rank, ticket).load(SeqCst) as usize);
        }
    }
}

#[cold]
fn not_locked(rank: i32) -> Error {
    sync_error(format!("This process holds no lock on rank {rank}; call MPI_Win_lock or MPI_Win_lock_all first."))
}
