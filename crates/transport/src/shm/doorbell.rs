//! The word on which a rank's threads sleep.
//!
//! A sleeper arms the bell, fences, looks for work once more, and sleeps. A waker publishes its work, fences, and rings.

use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::time::Duration;

use super::sync::{AtomicU32, futex};

/// Odd while armed. Each ring counts up, so a thread cannot miss a ring because another armed the bell again.
#[derive(Default)]
#[repr(transparent)]
pub struct Doorbell(AtomicU32);

/// An armed bell.
#[derive(Clone, Copy)]
pub struct Nap<'a> {
    bell: &'a Doorbell,
    armed: u32,
}

impl Doorbell {
    pub fn arm(&self) -> Nap<'_> {
        Nap { bell: self, armed: self.0.fetch_or(1, AcqRel) | 1 }
    }

    #[inline(always)]
    pub fn ring(&self) {
        let word = self.0.load(Relaxed);
        if word & 1 != 0 {
            self.wake(word);
        }
    }

    #[cold]
    #[inline(never)]
    fn wake(&self, armed: u32) {
        if self.0.compare_exchange(armed, armed.wrapping_add(1), Release, Relaxed).is_ok() {
            futex::wake_all(&self.0);
        }
    }
}

impl Nap<'_> {
    /// Sleeps until the bell rings, and returns whether it did.
    pub fn take(self, longest: Duration) -> bool {
        futex::wait(&self.bell.0, self.armed, longest);
        self.has_rung()
    }

    pub fn has_rung(self) -> bool {
        self.bell.0.load(Relaxed) != self.armed
    }
}
