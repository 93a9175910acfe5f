//! Where tools see every call that takes the lock. A process that no tool watches gets here only while MPI is closed.
//!
//! Calls nest when a callback calls MPI, and those of different threads overlap while one of them waits.

pub mod lockless;

use crate::errhandler::Subject;
use crate::error::Result;
use crate::process::Process;

/// Runs before the call's handler, and fails if the call needs MPI to be open and it is not.
#[cold]
#[inline(never)]
pub fn before(process: &Process, call: &'static str, needs_open: bool, subject: Subject) -> Result<()> {
    if needs_open {
        process.check_open(call)?;
    }
    process.profile.enter(process, call, subject);
    if crate::check::is_on() {
        crate::check::before(process, call, subject);
    }
    Ok(())
}

/// Follows each successful [`before`], ahead of the error handler, unless a callback throws or jumps out of the call.
#[cold]
#[inline(never)]
pub fn after(process: &Process, _call: &'static str, _subject: Subject, _has_succeeded: bool) {
    process.profile.leave(process);
    process.deliver_events();
}

/// Stands in for [`after`] when an exception passes through a handler. A call that returns must forget it.
pub struct Unwinding(());

impl Unwinding {
    /// # Safety
    /// It is dropped only while this thread holds the lock.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Drop for Unwinding {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`.
        let process = unsafe { crate::process::entered() };
        process.profile.leave(process);
    }
}
