//! Fault injection: makes the Nth fallible step of this process fail, so that tests reach every error path.
//!
//! Put `fault::step("what it does")?` before anything that the system or a peer can refuse. The tests that walk the
//! steps find it by themselves. It costs one load, which is still too much for the path of a small message.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::process::stdio;

const NEVER: u64 = 0;

static FAILING_STEP: AtomicU64 = AtomicU64::new(NEVER);
/// Never reset, so that a program which opens MPI again after the failure gets past it.
static STEPS_TAKEN: AtomicU64 = AtomicU64::new(0);

/// Chooses the step that fails, counted from 1. With 0, steps neither fail nor count.
pub fn fail_at(step: u64) {
    FAILING_STEP.store(step, Relaxed);
}

/// Fails if this is the chosen step, and then says so on standard error.
#[inline]
pub fn step(name: &str) -> io::Result<()> {
    if FAILING_STEP.load(Relaxed) == NEVER { Ok(()) } else { count(name) }
}

#[cold]
#[inline(never)]
fn count(name: &str) -> io::Result<()> {
    let number = STEPS_TAKEN.fetch_add(1, Relaxed) + 1;
    if number != FAILING_STEP.load(Relaxed) {
        return Ok(());
    }
    stdio::write_error(&format!("tutti: pid {}: injecting a fault at step {number}: {name}\n", std::process::id()));
    Err(io::Error::other(format!("{name} was made to fail by fault_step={number}")))
}
