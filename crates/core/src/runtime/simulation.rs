//! What changes in a simulated rank: the clock is virtual, and nothing passes the simulated network by.

use std::time::Duration;

use tutti_engine::{Engine, simulated_time, simulated_wait};
use tutti_params::{Params, WindowTransport};
use tutti_sys::clock;

use super::link;
use crate::process::{self, Process};

/// A signal handler may have interrupted the thread that holds the lock.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn restrict(params: Params) -> Params {
    Params { window_transport: Some(WindowTransport::Message), coll_ucc_enable: false, ..params }
}

pub(super) fn start(engine: &Engine) {
    if engine.is_simulated() {
        clock::simulate(clock::Simulated { peek: simulated_time, read: || wait(0.0) });
        engine.publish_clock(wait);
        crate::watch::lockless::turn_on();
    }
}

/// Sleeps for virtual `seconds`, and reads the clock.
extern "C" fn wait(seconds: f64) -> f64 {
    if link::is_forked() {
        return simulated_time();
    }
    simulated_wait(seconds, |work| {
        // SAFETY: the engine exists, so the process has been entered before, and the guard holds the lock.
        process::lock().lock_within(PATIENCE).map(|_guard| work(unsafe { process::entered() }.engine())).is_some()
    })
}

impl Process {
    /// `None` unless this is a simulated rank that has opened MPI before.
    pub(crate) fn simulated_engine(&self) -> Option<&'static Engine> {
        self.engine.get().filter(|engine| engine.is_simulated() && !link::is_forked())
    }
}
