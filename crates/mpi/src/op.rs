//! The predefined operations of reductions, and the types that they apply to.

use std::fmt;
use std::marker::PhantomData;

use tutti_core::handle::OpHandle;
use tutti_core::op::handle_of;
use tutti_datatype::Operation;

use crate::Datatype;

/// A predefined operation on `T`, for a reduction or a window. Integer arithmetic wraps.
///
/// For any other operation or type, pass a closure to [`Comm::allreduce_with`](crate::Comm::allreduce_with) or its
/// siblings. An operation that does not suit the type does not compile:
///
/// ```compile_fail,E0277
/// fn mask(world: &tutti_mpi::Comm) -> tutti_mpi::Result<()> {
///     world.allreduce_in_place(&mut [1.5f64], tutti_mpi::Op::BIT_AND)
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Op<T>(Operation, PhantomData<T>);

/// The integers of up to 64 bits, `f32` and `f64`.
pub trait Number: Datatype + sealed::Sealed {}

/// The integers of up to 64 bits.
pub trait Integer: Number {}

impl<T: Number> Op<T> {
    /// `a + b`.
    pub const SUM: Self = Self(Operation::Sum, PhantomData);
    /// `a * b`.
    pub const PRODUCT: Self = Self(Operation::Product, PhantomData);
    /// The smaller.
    pub const MIN: Self = Self(Operation::Min, PhantomData);
    /// The larger.
    pub const MAX: Self = Self(Operation::Max, PhantomData);
}

impl<T: Integer> Op<T> {
    /// `a & b`.
    pub const BIT_AND: Self = Self(Operation::BitAnd, PhantomData);
    /// `a | b`.
    pub const BIT_OR: Self = Self(Operation::BitOr, PhantomData);
    /// `a ^ b`.
    pub const BIT_XOR: Self = Self(Operation::BitXor, PhantomData);
}

impl<T> Op<T> {
    #[inline(always)]
    pub(crate) fn handle(self) -> OpHandle {
        handle_of(self.0)
    }
}

impl<T> fmt::Debug for Op<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.name())
    }
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! implement {
    ($marker:path: $($number:ty),*) => {
        $(impl $marker for $number {})*
    };
}

implement!(sealed::Sealed: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
implement!(Number: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
implement!(Integer: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
