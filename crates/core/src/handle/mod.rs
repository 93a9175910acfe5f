//! The 32-bit names by which a program refers to objects.
//!
//! Predefined handles have the standard ABI's values, all below 0x400. The others leave the top two bits to MPICH's ABI:
//!
//! ```text
//! requests   0 0 1 | generation:5 | index:24
//! the rest   0 0 0 | kind:4 | generation:5 | index:20
//! ```

pub mod kind;
mod table;

use std::fmt;
use std::marker::PhantomData;

pub use self::kind::Kind;
pub use self::table::Table;
use crate::error::Error;

pub type CommHandle = Handle<kind::Comm>;
pub type DatatypeHandle = Handle<kind::Datatype>;
pub type ErrhandlerHandle = Handle<kind::Errhandler>;
pub type FileHandle = Handle<kind::File>;
pub type GroupHandle = Handle<kind::Group>;
pub type InfoHandle = Handle<kind::Info>;
pub type MessageHandle = Handle<kind::Message>;
pub type OpHandle = Handle<kind::Op>;
pub type RequestHandle = Handle<kind::Request>;
pub type SessionHandle = Handle<kind::Session>;
pub type WindowHandle = Handle<kind::Window>;

/// The first value that is not reserved for predefined handles.
pub const PREDEFINED_END: u32 = 0x400;

/// Any 32 bits that a program passed as a `K`. Only a [`Table`] can tell whether they name an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle<K>(u32, PhantomData<K>);

impl<K: Kind> Handle<K> {
    pub const NULL: Self = Self::from_raw(K::INFO.null);

    #[inline(always)]
    pub const fn from_raw(raw: u32) -> Self {
        Self(raw, PhantomData)
    }

    #[inline(always)]
    pub const fn raw(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == K::INFO.null
    }

    #[inline(always)]
    pub const fn is_predefined(self) -> bool {
        self.0 < PREDEFINED_END
    }

    /// Says why this handle names no object: it is null, stale, of another kind, or was never a handle.
    #[cold]
    pub fn invalid(self) -> Error {
        K::INFO.invalid(self.0, true)
    }
}

impl CommHandle {
    pub const WORLD: Self = Self::from_raw(0x101);
    pub const SELF: Self = Self::from_raw(0x102);
}

impl GroupHandle {
    pub const EMPTY: Self = Self::from_raw(0x109);
}

impl MessageHandle {
    pub const NO_PROC: Self = Self::from_raw(0x129);
}

impl InfoHandle {
    pub const ENV: Self = Self::from_raw(0x131);
}

impl ErrhandlerHandle {
    pub const ARE_FATAL: Self = Self::from_raw(0x141);
    pub const ABORT: Self = Self::from_raw(0x142);
    pub const RETURN: Self = Self::from_raw(0x143);
}

impl<K: Kind> Default for Handle<K> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<K: Kind> fmt::Debug for Handle<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:#x}", K::INFO.noun, self.0)
    }
}
