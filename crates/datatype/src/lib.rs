//! Type maps, packing and reduction kernels.
//!
//! A [`Datatype`] keeps two descriptions of its type map, both nested and run-length coded. The *layout* says where
//! the bytes are and drives [`Buffer`]'s packing. The *signature* says which [`Basic`] types they hold, and drives
//! element counts and external32. No walk over either recurses, so nesting may be arbitrarily deep.

mod array;
mod basic;
mod bounds;
mod buffer;
mod copy;
mod datatype;
mod digest;
mod external;
mod layout;
#[cfg(target_arch = "x86_64")]
mod medium;
mod reduce;
mod signature;
mod walk;

pub use array::{Distributed, Order, Slice};
pub use basic::{Basic, Family, Format};
pub use buffer::Buffer;
pub use datatype::{Block, Datatype};
pub use digest::Digest;
pub use reduce::{Kernel, Operation, Reduction, kernel};

/// A type's size, a bound or its extent does not fit in an `isize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the datatype's size or bounds do not fit in {} bits", isize::BITS)]
pub struct Overflow;
