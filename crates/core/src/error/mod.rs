//! Errors as values. They travel up to the entry point, which raises them on their owner.

mod class;
pub mod codes;
mod failure;

use std::fmt;

pub use self::class::Class;
pub(crate) use self::failure::fallible_step;
use crate::errhandler::Owner;

pub const SUCCESS: i32 = 0;
/// `MPI_ERR_LASTCODE`. The classes and codes that a program adds lie above it.
pub const LAST_CODE: i32 = 0x3fff;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One pointer wide, so that `Result<()>` is returned in a register.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: i32,
    cause: String,
    owner: Option<Owner>,
    is_in_status: bool,
}

impl Error {
    /// `cause` is whole sentences that name the argument, its value and, if there is one, the way out.
    #[cold]
    #[inline(never)]
    pub fn new(class: Class, cause: impl Into<String>) -> Self {
        Self::from_code(class.code(), cause)
    }

    /// For a code that came from the program, such as a callback's result. It goes back to the program unchanged.
    #[cold]
    #[inline(never)]
    pub fn from_code(code: i32, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { code, cause: cause.into(), owner: None, is_in_status: false }))
    }

    /// Names the object whose handler gets this error, unless one has been named already.
    #[cold]
    #[must_use]
    pub fn raised_on(mut self, owner: Owner) -> Self {
        self.0.owner.get_or_insert(owner);
        self
    }

    /// Adds a line to the cause.
    #[cold]
    #[must_use]
    pub fn with_note(mut self, note: &str) -> Self {
        self.0.cause.extend(["\n", note]);
        self
    }

    /// For one of several requests: its handler gets this code, and the call returns `MPI_ERR_IN_STATUS`.
    #[cold]
    #[must_use]
    pub fn in_status(mut self) -> Self {
        self.0.is_in_status = true;
        self
    }

    /// What the call returns.
    pub fn returned(&self) -> i32 {
        if self.0.is_in_status { Class::InStatus.code() } else { self.code() }
    }

    /// Our own codes equal their classes, because many programs compare the two directly.
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// `Other` for a code that the program made up.
    pub fn class(&self) -> Class {
        Class::from_code(self.0.code).unwrap_or(Class::Other)
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub fn owner(&self) -> Option<&Owner> {
        self.0.owner.as_ref()
    }

    /// The class's name, or the number of a code that has none.
    pub fn name(&self) -> String {
        Class::from_code(self.0.code).map_or_else(|| format!("error code {}", self.0.code), |class| class.name().into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.name(), self.cause())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
