//! Where tools see every call that takes the lock. A process that no tool watches gets here only while MPI is closed.
//!
//! Calls nest when a callback calls MPI, and those of different threads overlap while one of them waits.

mod caller;
pub mod lockless;

pub use self::caller::Caller;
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
    enter(process, call, subject);
    if crate::check::is_on() {
        crate::check::before(process, call, subject);
    }
    Ok(())
}

/// Follows each successful [`before`], ahead of the error handler, unless a callback throws or jumps out of the call.
#[cold]
#[inline(never)]
pub fn after(process: &Process, call: &'static str, _subject: Subject, _has_succeeded: bool) {
    leave(process, call);
    process.deliver_events();
}

/// The profile sees a simulated call's waits, but not the computation before it.
fn enter(process: &Process, call: &'static str, subject: Subject) {
    let engine = process.simulated_engine().filter(|_| !is_computation(call));
    engine.inspect(|engine| engine.end_computation());
    process.profile.enter(process, call, subject);
    engine.inspect(|engine| engine.begin_call(call));
}

fn leave(process: &Process, call: &str) {
    process.simulated_engine().filter(|_| !is_computation(call)).inspect(|engine| engine.end_call());
    process.profile.leave(process);
}

/// Local calls that programs make in inner loops. Stopping the CPU's clock for each would cost two system calls.
fn is_computation(call: &str) -> bool {
    let name = call.strip_prefix("MPI_").unwrap_or_default();
    ["Type_", "Group_", "Pack", "Unpack", "Get_count", "Get_address", "Aint_", "Comm_rank", "Comm_size", "Reduce_local"]
        .iter()
        .any(|start| name.starts_with(start))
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
        leave(unsafe { crate::process::entered() }, "");
    }
}
