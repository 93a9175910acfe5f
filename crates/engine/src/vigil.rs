//! Waiting for a library that must be polled, and rings no doorbell.

use std::cell::Cell;
use std::time::Duration;

use tutti_sys::clock;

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

    /// Takes the place of a nap during a vigil. Returns whether there is one.
    pub(crate) fn doze(&self) -> Result<bool, Box<Failure>> {
        let Vigils { count, latest_began_at, next_loss_check_at } = &self.vigils;
        if count.get() == 0 {
            return Ok(false);
        }
        let now = clock::now();
        if now - latest_began_at.get() < EAGER_SECONDS && now >= self.yields_resume_at.get() {
            self.give_way();
        } else {
            // SAFETY: callers of the engine hold the lock, and sleeping touches nothing.
            unsafe { self.lock.unlocked(|| std::thread::sleep(DOZE)) };
        }
        if now >= next_loss_check_at.get() {
            next_loss_check_at.set(now + SECONDS_PER_LOSS_CHECK);
            self.state().rescue_streams();
            self.notice_losses()?;
        }
        Ok(true)
    }
}
