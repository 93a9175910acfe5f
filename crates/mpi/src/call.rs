//! The way into the runtime and out of it.
//!
//! A method first tries the [short path](crate::short) of its namesake in C, and then runs that call's handler. It does
//! so through a function without type parameters, so that the runtime is compiled once, in this crate.

use std::panic::Location;

use tutti_capi::arguments::Out;
use tutti_core::errhandler::{Subject, report};
use tutti_core::error::Class;
pub use tutti_core::error::{Error as CoreError, Result as CoreResult};
use tutti_core::process::{self, Process};
use tutti_core::runtime::link;
use tutti_core::watch::{self, Caller};

use crate::{Error, Result};

pub type Line = &'static Location<'static>;

#[derive(Clone, Copy)]
pub struct Call {
    caller: Caller,
    subject: Subject,
}

impl Call {
    #[inline(always)]
    #[track_caller]
    pub fn new(name: &'static str, subject: Subject) -> Self {
        Self::at(Location::caller(), name, subject)
    }

    /// For a destructor, which is not told its caller's line.
    #[inline(always)]
    pub fn at(line: Line, name: &'static str, subject: Subject) -> Self {
        Self { caller: Caller { call: name, line }, subject }
    }

    /// Runs `handler` under the process's lock.
    #[inline]
    pub fn run<R>(self, handler: impl FnOnce(&Process) -> CoreResult<R>) -> Result<R> {
        let (process, name) = (process::enter(), self.caller.call);
        self.caller.announce();
        let is_watched = !process.is_open_and_unwatched();
        if is_watched {
            let needs_open = name != "MPI_Session_init";
            watch::before(&process, name, needs_open, self.subject).map_err(|error| Error::new(self.caller, error))?;
        }
        let unwinding = AbortOnPanic;
        let result = handler(&process);
        std::mem::forget(unwinding);
        if is_watched {
            watch::after(&process, name, self.subject, result.is_ok());
        }
        // Under the lock, since the runtime's error shares its owner.
        result.map_err(|error| Error::new(self.caller, error))
    }

    /// A rank, colour or key as the runtime takes it. A plain cast could make a wildcard of it.
    #[inline(always)]
    pub fn int(self, name: &str, value: usize) -> Result<i32> {
        let cause = || format!("The {name} is {value}, which is too large. Has a subtraction wrapped around?");
        i32::try_from(value).map_err(|_| self.refusal(Class::Arg, cause()))
    }

    #[cold]
    pub fn refusal(self, class: Class, cause: String) -> Error {
        Error::new(self.caller, CoreError::new(class, cause))
    }
}

/// Gives the output of a handler that has one.
#[inline(always)]
pub fn output<T: Default, E>(handler: impl FnOnce(Out<'_, T>) -> Result<(), E>) -> Result<T, E> {
    let mut value = None;
    handler(Out::to(&mut value))?;
    Ok(value.unwrap_or_default())
}

/// Unwinding out of the runtime could free a buffer that it still holds.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    #[cold]
    fn drop(&mut self) {
        report::print("internal error", "This panic is a bug in Tutti, not in the program.");
        link::abort(Class::Intern.code())
    }
}
