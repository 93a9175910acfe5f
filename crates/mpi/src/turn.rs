//! Keeps an object's blocking collectives from overlapping, which the runtime relies on and C programs only promise.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_core::error::Class;
use tutti_core::process::Process;

use crate::call::{CoreError, CoreResult};

/// Its users show a [`Process`], so they hold the lock and plain loads and stores are enough.
#[derive(Default)]
pub struct Turn(AtomicBool);

impl Turn {
    /// All that a short path needs, since that never gives up the lock.
    #[inline(always)]
    pub fn is_free(&self, _: &Process) -> bool {
        !self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn take<R>(&self, process: &Process, work: impl FnOnce(&Process) -> CoreResult<R>) -> CoreResult<R> {
        if !self.is_free(process) {
            let cause = "This process is still in another collective call on the same object.\n\
                         Give each thread a communicator of its own, from Comm::dup.";
            return Err(CoreError::new(Class::Other, cause));
        }
        self.0.store(true, Relaxed);
        let result = work(process);
        self.0.store(false, Relaxed);
        result
    }
}
