//! What every call that is not a direct access goes through, and how it fails.

use std::ffi::{CStr, c_char};

use tutti_core::errhandler::report;
use tutti_core::error::{Class, Error, Result};
use tutti_core::runtime::link;
use tutti_core::watch::lockless;

use crate::world::World;

const FATAL_STATUS: i32 = 1;

/// The name of a C function, in one register.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Call(&'static c_char);

impl Call {
    #[inline(always)]
    pub const fn new(name: &'static CStr) -> Self {
        // SAFETY: even an empty C string has a first byte.
        Self(unsafe { &*name.as_ptr() })
    }

    pub fn name(self) -> &'static str {
        // SAFETY: the reference came from a static C string.
        unsafe { CStr::from_ptr(self.0) }.to_str().unwrap_or("an OpenSHMEM call")
    }

    #[inline(always)]
    pub(crate) fn name_waits(self) {
        // SAFETY: the reference came from a static C string.
        unsafe { lockless::name_waits(self.0) };
    }

    /// For calls that start or end the runtime, and with it the profile.
    pub(crate) fn enter(self) -> lockless::Call {
        self.name_waits();
        lockless::Call::enter(self.name())
    }
}

/// Tells the profile of a put, get or atomic.
#[inline(always)]
pub(crate) fn count_access(pe: u32, bytes: usize) {
    if lockless::is_on() {
        lockless::count_access(pe, bytes);
    }
}

/// Does the work of a call that needs OpenSHMEM to be initialized. It takes no lock.
#[inline(always)]
pub(crate) fn run<R>(call: Call, work: impl FnOnce(&'static World) -> Result<R>) -> R {
    let Some(world) = World::current() else { refuse(call) };
    let _timed = lockless::is_on().then(|| lockless::Call::enter(call.name()));
    call.name_waits();
    work(world).unwrap_or_else(|error| fail(call, error.cause()))
}

#[cold]
#[inline(never)]
pub(crate) fn refuse(call: Call) -> ! {
    let cause = if link::is_forked() {
        "This process was forked from a PE. Only the PE itself can use OpenSHMEM."
    } else if crate::life::has_finalized() {
        "shmem_finalize has already been called."
    } else {
        "OpenSHMEM is not initialized. Call shmem_init first."
    };
    fail(call, cause)
}

/// Prints the cause and ends the job.
#[cold]
#[inline(never)]
pub fn fail(call: Call, cause: &str) -> ! {
    say(&format!("{} failed", call.name()), cause);
    link::abort(FATAL_STATUS)
}

pub(crate) fn say(headline: &str, details: &str) {
    report::print_as("PE", headline, details);
}

/// A mistake of the program's.
#[cold]
pub(crate) fn invalid(cause: impl Into<String>) -> Error {
    Error::new(Class::Arg, cause)
}

/// For what the system has refused. `what` follows "Cannot".
pub(crate) fn cannot(what: &str) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::new(Class::Other, format!("Cannot {what}: {cause}."))
}

/// The size of `count` elements.
#[inline]
pub(crate) fn bytes_of(count: usize, width: usize) -> Result<usize> {
    let bytes = count.checked_mul(width).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes
        .ok_or_else(|| invalid(format!("The number of elements is {count}, which no memory can hold. Is it negative?")))
}

#[inline]
pub(crate) fn require_pointer<T>(what: &str, pointer: *const T) -> Result<()> {
    if pointer.is_null() { Err(invalid(format!("The {what} is NULL."))) } else { Ok(()) }
}
