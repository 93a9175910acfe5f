//! Thread levels, and telling threads apart.

use crate::error::{Class, Error, Result};

/// The standard ABI's values. Every level costs the same here, so a program always gets the one that it asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum ThreadLevel {
    Single = 0,
    Funneled = 1024,
    Serialized = 2048,
    Multiple = 4096,
}

impl ThreadLevel {
    pub const ALL: [Self; 4] = [Self::Single, Self::Funneled, Self::Serialized, Self::Multiple];

    pub fn from_code(code: i32) -> Result<Self> {
        let level = Self::ALL.into_iter().find(|&level| level as i32 == code);
        level.ok_or_else(|| {
            Error::new(Class::Arg, format!("The thread level is {code}, which is no MPI_THREAD_ constant."))
        })
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Single => "MPI_THREAD_SINGLE",
            Self::Funneled => "MPI_THREAD_FUNNELED",
            Self::Serialized => "MPI_THREAD_SERIALIZED",
            Self::Multiple => "MPI_THREAD_MULTIPLE",
        }
    }
}

/// Unlike `std::thread::current`, this allocates nothing that a leak checker would find in a C program's thread.
pub(super) type Thread = libc::pthread_t;

pub(crate) fn this_thread() -> Thread {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() }
}
