//! Waiting for a library that must be polled, and rings no doorbell.

use std::cell::Cell;
use std::time::Duration;

use tutti_sys::clock;
use tutti_transport::shm::Nap;

use crate::{Engine, Failure};

/// How long after a vigil has begun a wait only yields, before it starts to sleep between polls.
const EAGER_SECONDS: f64 = 5e-3;
const DOZE: Duration = Duration::from_micros(50);
const SECONDS_PER_LOSS_CHECK: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Vigils {
    count: Cell<u32>,
    latest_began_at: Cell<f64>,
    next_loss_check_at: Cell<f64>,
}

/// While one lasts, every wait keeps polling the tasks. None stalls, so none counts towards a deadlock.
pub struct Vigil<'a>(&'a Vigils);

impl Drop for Vigil<'_> {
    fn drop(&mut self) {
        self.0.count.update(|count| count - 1);
    }
}

impl Engine {
    pub fn keep_vigil(&self) -> Vigil<'_> {
        self.vigils.count.update(|count| count + 1);
        self.vigils.latest_began_at.set(clock::now());
        self.wake_sleepers();
        Vigil(&self.vigils)
    }

    /// Yields instead of sleeping if a vigil has just begun, and returns whether it did.
    pub(crate) fn yield_for_vigil(&self) -> bool {
        let is_eager =
            |now| now - self.vigils.latest_began_at.get() < EAGER_SECONDS && now >= self.yields_resume_at.get();
        let yields = self.vigils.count.get() > 0 && is_eager(clock::now());
        if yields {
            self.give_way();
        }
        yields
    }

    /// Takes a very short nap if there is a vigil, and returns whether it did.
    pub(crate) fn doze(&self, nap: Nap<'_>) -> Result<bool, Box<Failure>> {
        if self.vigils.count.get() == 0 {
            return Ok(false);
        }
        // SAFETY: callers of the engine hold the lock, and a nap touches only the doorbell.
        unsafe { self.lock.unlocked(|| nap.take(DOZE)) };
        if clock::now() >= self.vigils.next_loss_check_at.get() {
            self.vigils.next_loss_check_at.set(clock::now() + SECONDS_PER_LOSS_CHECK);
            self.notice_losses()?;
        }
        Ok(true)
    }
}
