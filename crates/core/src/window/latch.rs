//! The latch: a short-lived lock that makes every accumulate on one target atomic, whatever its type and size.

use std::hint;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use tutti_engine::remote::Latch;

use super::board::Roll;
use super::exposed::Exposed;
use super::pace::ALLOWANCE;
use super::{Target, Window};
use crate::error::Result;

const FREE: u32 = 0;
const HELD: u32 = 1;
const HELD_AND_AWAITED: u32 = 2;
const SPINS_FOR_LATCH: u32 = 64;

/// Holds a target's latch until it is dropped.
pub(super) struct Latched<'a> {
    window: &'a Window,
    seat: usize,
}

impl Window {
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

/// For orders from other nodes. In such a window the node's members hold it for one copy, and wait for nothing.
impl Latch for Exposed {
    fn acquire(&self) {
        while self.board.station(self.seat).latch.compare_exchange(FREE, HELD, SeqCst, Relaxed).is_err() {
            std::thread::yield_now();
        }
    }

    fn release(&self) {
        if self.board.station(self.seat).latch.swap(FREE, SeqCst) == HELD_AND_AWAITED {
            self.board.roll(self.seat, Roll::AwaitingLatch).drain(|waiter| self.doorbells[waiter].ring());
        }
    }
}
