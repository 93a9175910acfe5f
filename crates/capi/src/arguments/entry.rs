//! The way in and out of every call that returns an error code.

use std::backtrace::{Backtrace, BacktraceStatus};

use tutti_mpi::errhandler::{Subject, raise, report};
use tutti_mpi::error::{Class, Result, SUCCESS};
use tutti_mpi::process::{self, Process};
use tutti_mpi::runtime::link;

/// Runs `handler` under the lock. Whatever wants to know of every call, and what it is about, belongs here.
#[inline(always)]
pub fn enter(
    call: &'static str,
    needs_open: bool,
    subject: Subject,
    handler: impl FnOnce(&Process) -> Result<()>,
) -> i32 {
    let process = process::enter();
    if needs_open && let Err(error) = process.check_open(call) {
        return raise(&process, call, subject, error);
    }
    match handler(&process) {
        Ok(()) => SUCCESS,
        Err(error) => raise(&process, call, subject, error),
    }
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
