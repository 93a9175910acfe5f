//! The way in and out of every call that returns an error code.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::time::Duration;

use tutti_core::errhandler::{Subject, raise, report};
use tutti_core::error::{Class, Error, Result, SUCCESS};
use tutti_core::process::{self, Process};
use tutti_core::runtime::link;
use tutti_core::watch;

/// Runs `handler` under the lock. Whatever wants to know of every call, and what it is about, belongs in [`watch`].
#[inline(always)]
pub fn enter(
    call: &'static str,
    needs_open: bool,
    subject: Subject,
    handler: impl FnOnce(&Process) -> Result<()>,
) -> i32 {
    // `call` is a constant, so no other function contains this test.
    if matches!(call.as_bytes(), b"MPI_Finalize") && refuse_interrupting(call) {
        return SUCCESS;
    }
    let process = process::enter();
    let is_watched = !process.is_open_and_unwatched();
    if is_watched && let Err(error) = watch::before(&process, call, needs_open, subject) {
        return raise(&process, call, subject, error);
    }
    // SAFETY: it ends before `process` does.
    let unwinding = unsafe { watch::Unwinding::new() };
    let result = handler(&process);
    std::mem::forget(unwinding);
    if is_watched {
        watch::after(&process, call, subject, result.is_ok());
    }
    match result {
        Ok(()) => SUCCESS,
        Err(error) => raise(&process, call, subject, error),
    }
}

/// Tries a [short path](crate::short), and gives the call's result if that has done it all.
#[inline(always)]
pub fn enter_short(path: impl FnOnce(&Process) -> Option<()>) -> Option<i32> {
    process::enter_alone(path).map(|()| SUCCESS)
}

/// Signal handlers often finalize, or call `exit` and so a handler that does. The call they interrupted holds the lock.
#[cold]
fn refuse_interrupting(call: &str) -> bool {
    const PATIENCE: Duration = Duration::from_secs(5);
    let is_interrupting = process::lock().lock_within(PATIENCE).is_none();
    if is_interrupting {
        let cause = "Another MPI call is in progress, probably one that a signal handler has interrupted. \
                     MPI stays initialized.";
        report::warn(call, &Error::new(Class::Other, cause));
    }
    is_interrupting
}

/// For `MPI_T`, which has its own codes and no error handlers.
pub fn enter_tools(call: &'static str, needs_init: bool, handler: impl FnOnce(&Process) -> Result<()>) -> i32 {
    let process = process::enter();
    let allowed = if needs_init { process.tools.check_initialized() } else { Ok(()) };
    allowed.and_then(|()| handler(&process)).map_or_else(|error| tool_code(&process, call, error), |()| SUCCESS)
}

#[cold]
fn tool_code(process: &Process, call: &str, error: Error) -> i32 {
    let class = match error.class() {
        class if class.name().starts_with("MPI_T_") => class,
        Class::NoMem => Class::ToolMemory,
        _ => Class::ToolInvalid,
    };
    process.codes.remember(call, &Error::new(class, error.cause()));
    class.code()
}

/// For calls that must not wait for another thread. Only an error takes the lock.
#[inline(always)]
pub fn without_lock(call: &'static str, subject: Subject, handler: impl FnOnce() -> Result<()>) -> i32 {
    match handler() {
        Ok(()) => SUCCESS,
        Err(error) => raise(&process::enter(), call, subject, error),
    }
}

/// Makes a panic end the job. It must not unwind into the program, which only a C++ error handler may do.
pub extern "C" fn abort_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        let backtrace = Backtrace::capture();
        let mut details = format!("{panic}\nThis is a bug in Tutti, not in the program.\n");
        if backtrace.status() == BacktraceStatus::Captured {
            details += &backtrace.to_string();
        }
        report::print("internal error", &details);
        link::abort(Class::Intern.code())
    }));
}
