//! Waiting for other members of a window, and sharing the core with them.

use std::hint;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use tutti_engine::Awaited;

use super::board::Roll;
use super::{Target, Window};
use crate::error::Result;

/// What calls cost, roughly in units of 4 ns, and how much a window may spend between two rounds of progress.
pub(super) const DIRECT_READ: u32 = 1;
pub(super) const ORDER: u32 = 4;
pub(super) const SYNCHRONISATION: u32 = 8;
pub(super) const SYSTEM_CALL: u32 = 64;
const ALLOWANCE: u32 = 1024;

pub(super) const FREE: u32 = 0;
pub(super) const HELD: u32 = 1;
pub(super) const HELD_AND_AWAITED: u32 = 2;
const SPINS_FOR_LATCH: u32 = 64;

/// Holds a target's latch until it is dropped.
pub(super) struct Latched<'a> {
    window: &'a Window,
    seat: usize,
}

impl Window {
    /// Programs spin on calls that never block, so every so often these make progress and give up a crowded core.
    #[inline]
    pub(super) fn pace(&self, cost: u32) {
        self.afford(cost).unwrap_or_else(|| self.pause());
    }

    /// Counts a cost, unless it is time for a pause.
    #[inline(always)]
    pub(super) fn afford(&self, cost: u32) -> Option<()> {
        self.allowance.get().checked_sub(cost).map(|left| self.allowance.set(left))
    }

    /// Counts a cost at a point where no pause may happen.
    pub(super) fn spend(&self, cost: u32) {
        self.allowance.set(self.allowance.get().saturating_sub(cost));
    }

    #[cold]
    fn pause(&self) {
        self.allowance.set(ALLOWANCE);
        self.engine.progress();
        self.engine.poll_failed();
    }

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

    /// Takes the short-lived lock that makes every accumulate on `target` atomic, whatever its type and size.
    #[inline]
    pub(super) fn latch(&self, target: &Target) -> Result<Latched<'_>> {
        let seat = target.seat;
        self.try_latch(target).map_or_else(|| self.await_latch(seat).map(|()| Latched { window: self, seat }), Ok)
    }

    #[inline(always)]
    pub(super) fn try_latch(&self, target: &Target) -> Option<Latched<'_>> {
        let is_taken = self.board.station(target.seat).latch.compare_exchange(FREE, HELD, SeqCst, Relaxed).is_ok();
        is_taken.then(|| Latched { window: self, seat: target.seat })
    }

    #[cold]
    fn await_latch(&self, seat: usize) -> Result<()> {
        let latch = &self.board.station(seat).latch;
        for _ in 0..SPINS_FOR_LATCH {
            hint::spin_loop();
            if latch.load(Relaxed) == FREE && latch.compare_exchange(FREE, HELD, SeqCst, Relaxed).is_ok() {
                return Ok(());
            }
        }
        let (waiters, own_seat) = (self.board.roll(seat, Roll::AwaitingLatch), self.targets[self.rank].seat);
        self.await_as(
            || self.awaited(0..0),
            || self.neighbours.iter().copied(),
            || {
                let is_noted = waiters.contains(own_seat);
                if !is_noted {
                    waiters.insert(own_seat);
                }
                !(is_noted && latch.load(SeqCst) == HELD_AND_AWAITED) && latch.swap(HELD_AND_AWAITED, SeqCst) == FREE
            },
        )
    }

    #[cold]
    fn wake_latch_waiters(&self, seat: usize) {
        self.board.roll(seat, Roll::AwaitingLatch).drain(|waiter| self.wake(self.neighbours[waiter]));
        // Pause soon, or a loop of atomics would take the latch again before the waiters get to run.
        self.spend(ALLOWANCE);
    }
}

impl Drop for Latched<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.window.board.station(self.seat).latch.swap(FREE, SeqCst) == HELD_AND_AWAITED {
            self.window.wake_latch_waiters(self.seat);
        }
    }
}
