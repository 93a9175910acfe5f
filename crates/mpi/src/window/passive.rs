//! Passive-target synchronisation: locks, flushes and `MPI_Win_sync`.
//!
//! Every operation is complete when its call returns, so a flush only orders memory. Each target has a ticket lock:
//! origins enter in the order in which they asked, and neighbours in the queue that want it shared enter together.

use std::sync::atomic::Ordering::{AcqRel, SeqCst};
use std::sync::atomic::{AtomicU32, fence};

use super::epoch::{Access, Assertions, sync_error};
use super::wait::SYNCHRONISATION;
use super::{Target, Window};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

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
        self.release(target);
        self.pace(SYNCHRONISATION);
        Ok(())
    }

    pub fn lock_all(&self, assertions: Assertions) -> Result<()> {
        self.require_no_access_group()?;
        self.require_no_locks()?;
        self.epochs.fenced.set(false);
        let locked = self.targets.iter().try_for_each(|target| self.acquire(target, LockKind::Shared, assertions));
        match locked {
            Ok(()) => self.epochs.locked_all.set(true),
            Err(_) => self.release_all(),
        }
        locked
    }

    pub fn unlock_all(&self) -> Result<()> {
        if !self.epochs.locked_all.get() {
            return Err(sync_error("No epoch of MPI_Win_lock_all is open."));
        }
        self.release_all();
        self.pace(SYNCHRONISATION);
        Ok(())
    }

    /// Also serves as `MPI_Win_flush_local`.
    #[inline(always)]
    pub fn flush(&self, rank: Option<i32>) -> Result<()> {
        let Some(rank) = rank else { return Ok(()) };
        if !self.target(rank)?.access.get().is_locked() {
            return Err(not_locked(rank));
        }
        self.publish_stores();
        Ok(())
    }

    /// Also serves as `MPI_Win_flush_local_all`.
    #[inline]
    pub fn flush_all(&self) -> Result<()> {
        if self.epochs.locks.get() == 0 {
            return Err(sync_error("A flush needs an epoch of MPI_Win_lock or MPI_Win_lock_all, and none is open."));
        }
        self.publish_stores();
        Ok(())
    }

    #[inline]
    pub fn sync(&self) {
        fence(SeqCst);
        self.pace(SYNCHRONISATION);
    }

    pub(super) fn release_all(&self) {
        self.epochs.locked_all.set(false);
        self.targets.iter().filter(|target| target.access.get().is_locked()).for_each(|target| self.release(target));
    }

    /// Only a put needs the full fence, which keeps later loads from overtaking its stores; atomics have their own.
    #[inline(always)]
    fn publish_stores(&self) {
        if self.has_unfenced_stores.replace(false) {
            fence(SeqCst)
        } else {
            fence(AcqRel)
        }
        self.pace(SYNCHRONISATION);
    }

    fn acquire(&self, target: &Target, kind: LockKind, assertions: Assertions) -> Result<()> {
        self.epochs.locks.set(self.epochs.locks.get() + 1);
        if assertions.no_check {
            fence(SeqCst);
            target.access.set(Access::LockedUnchecked);
            return Ok(());
        }
        let turns = &self.board.station(target.rank).turns;
        let (turn, access) = match kind {
            LockKind::Shared => (&turns.shared, Access::LockedShared),
            LockKind::Exclusive => (&turns.exclusive, Access::LockedExclusive),
        };
        let ticket = turns.next_ticket.fetch_add(1, SeqCst);
        if turn.load(SeqCst) != ticket {
            target.access.set(Access::Queued);
            self.board.ticket_holder(target.rank, ticket).store(self.rank as u32, SeqCst);
            self.await_members(|| turn.load(SeqCst) == ticket).inspect_err(|_| self.close_access(target))?;
        }
        if kind == LockKind::Shared {
            self.pass_turn(target, &turns.shared);
        }
        target.access.set(access);
        Ok(())
    }

    fn release(&self, target: &Target) {
        let turns = &self.board.station(target.rank).turns;
        match target.access.get() {
            Access::LockedExclusive => {
                self.pass_turn(target, &turns.shared);
                self.pass_turn(target, &turns.exclusive);
            }
            Access::LockedShared => self.pass_turn(target, &turns.exclusive),
            _ => fence(SeqCst),
        }
        self.close_access(target);
    }

    fn close_access(&self, target: &Target) {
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
