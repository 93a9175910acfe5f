//! Files.

mod access;
mod control;

pub use self::access::*;
pub use self::control::*;
