//! The types that can travel.

mod memory;
mod registry;
mod shape;

use std::marker::PhantomData;

use tutti_datatype::Basic;

pub use self::memory::{Input, Memory, Output, Unit};
pub use self::registry::Registry;
pub use self::shape::{Field, Shape};

/// A type whose values can be sent, and of which any bytes that a peer may send make a valid value.
///
/// These are the integers, `f32`, `f64`, arrays of datatypes, and structs with `#[derive(Datatype)]`. Fields travel in
/// the order of their declaration, without padding. A struct is fastest if it has no padding and one type of number,
/// and `#[repr(C)]` keeps its fields in that order.
///
/// ```
/// use tutti_mpi::Datatype;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Datatype)]
/// struct Vector<T>([T; 3]);
///
/// #[derive(Clone, Copy, Debug, PartialEq, Datatype)]
/// struct Particle {
///     kind: u8,
///     position: Vector<f64>,
/// }
///
/// tutti_mpi::testing::on_ranks(2, |world| {
///     let particle = Particle { kind: 7, position: Vector([1.0, 2.0, 3.0]) };
///     match world.rank() {
///         0 => world.send(&[particle], 1, 0)?,
///         _ => assert_eq!(world.recv_vec::<Particle>(0, 0)?.0, [particle]),
///     }
///     Ok(())
/// });
/// ```
///
/// A peer may send another type than its receiver expects. So `bool`, `char`, enums and references are refused:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, tutti_mpi::Datatype)]
/// struct Cell {
///     is_alive: bool,
/// }
/// ```
///
/// # Safety
/// Implement it only with the derive.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Datatype`, so it cannot be sent between ranks",
    note = "a `Datatype` is a number, an array of datatypes, or a struct with `#[derive(Clone, Copy, Datatype)]`",
    note = "a peer may send any bytes, so use an integer in place of a `bool`, a `char` or an enum"
)]
pub unsafe trait Datatype: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: &'static Shape;
}

macro_rules! numbers {
    ($($number:ty = $basic:ident),*) => {$(
        // SAFETY: the sizes agree, and any bytes make a number.
        unsafe impl Datatype for $number {
            const SHAPE: &'static Shape = &Shape::basic(Basic::$basic);
        }
        const _: () = assert!(size_of::<$number>() == Basic::$basic.size());
    )*};
}

numbers!(i8 = Int8, i16 = Int16, i32 = Int32, i64 = Int64, i128 = Integer16, isize = Int64, f32 = Float, f64 = Double);
numbers!(u8 = Uint8, u16 = Uint16, u32 = Uint32, u64 = Uint64, u128 = Integer16, usize = Uint64);

// SAFETY: an array is its elements, with nothing between them.
unsafe impl<T: Datatype, const N: usize> Datatype for [T; N] {
    const SHAPE: &'static Shape = &Shape::array(T::SHAPE, N);
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> Datatype for PhantomData<T> {
    const SHAPE: &'static Shape = &Shape::structure(0, &[]);
}
