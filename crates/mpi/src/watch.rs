//! Where tools see every call that takes the lock. A process that no tool watches gets here only while MPI is closed.
//!
//! Calls nest when a callback calls MPI, and those of different threads overlap while one of them waits.

use crate::errhandler::Subject;
use crate::error::Result;
use crate::process::Process;

/// Runs before the call's handler, and fails if the call needs MPI to be open and it is not.
#[cold]
#[inline(never)]
pub fn before(process: &Process, call: &'static str, needs_open: bool, _subject: Subject) -> Result<()> {
    if needs_open {
        process.check_open(call)?;
    }
    Ok(())
}

/// Follows each successful [`before`], ahead of the error handler, unless a callback throws or jumps out of the call.
#[cold]
#[inline(never)]
pub fn after(_process: &Process, _call: &'static str, _subject: Subject, _has_succeeded: bool) {}
