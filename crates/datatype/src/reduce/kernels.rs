//! Which operations apply to which types, and what each computes.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Sub};

use half::f16;

use super::loops::{Combine, location, portable, select, select_pairs, vectorised};
use super::{Kernel, Operation};
use crate::{Basic, Family, Format};

/// The kernel of a function in `wide.c`.
macro_rules! in_c {
    ($($part:literal),+) => {{
        unsafe extern "C" {
            #[link_name = concat!("tutti_", $($part),+)]
            fn function(left: *const u8, right: *const u8, out: *mut u8, count: usize);
        }
        // SAFETY: the C function has `Kernel`'s contract.
        (|left, right, out, count| unsafe { function(left, right, out, count) }) as Kernel
    }};
}

/// The operations on a real or complex type that `wide.c` implements.
macro_rules! wide {
    ($type:literal, $operation:expr, $complex:expr) => {
        match ($operation, $complex) {
            (Operation::Sum, true) => Some(in_c!($type, "_complex_sum")),
            (Operation::Product, true) => Some(in_c!($type, "_complex_product")),
            (_, true) => None,
            (Operation::Sum, _) => Some(in_c!($type, "_sum")),
            (Operation::Product, _) => Some(in_c!($type, "_product")),
            (Operation::Min, _) => Some(in_c!($type, "_min")),
            (Operation::Max, _) => Some(in_c!($type, "_max")),
            (Operation::LogicalAnd, _) => Some(in_c!($type, "_and")),
            (Operation::LogicalOr, _) => Some(in_c!($type, "_or")),
            (Operation::LogicalXor, _) => Some(in_c!($type, "_xor")),
            _ => None,
        }
    };
}

/// The kernel for `operation` on `basic`, if the one applies to the other.
///
/// Beyond the standard's pairs, it takes those that programs written for other MPIs rely on: characters count as
/// integers, and logical operations apply to all integers and reals.
pub fn kernel(operation: Operation, basic: Basic) -> Option<Kernel> {
    use Operation::*;
    match (basic.family(), operation) {
        (_, Replace) => Some(selection::<true>(basic)),
        (_, NoOp) => Some(selection::<false>(basic)),
        (Family::Pair(..), MinLocation) => Some(located::<false>(basic)),
        (Family::Pair(..), MaxLocation) => Some(located::<true>(basic)),
        (Family::Integer | Family::Real, _)
        | (Family::Logical, LogicalAnd | LogicalOr | LogicalXor)
        | (Family::Byte, BitAnd | BitOr | BitXor) => numeric(operation, basic.format(), false),
        (Family::Complex, _) => numeric(operation, basic.format(), true),
        _ => None,
    }
}

fn numeric(operation: Operation, format: Format, complex: bool) -> Option<Kernel> {
    match format {
        Format::I8 => integer::<i8, Wrapping<u8>>(operation),
        Format::U8 => integer::<u8, Wrapping<u8>>(operation),
        Format::I16 => integer::<i16, Wrapping<u16>>(operation),
        Format::U16 => integer::<u16, Wrapping<u16>>(operation),
        Format::I32 => integer::<i32, Wrapping<u32>>(operation),
        Format::U32 => integer::<u32, Wrapping<u32>>(operation),
        Format::I64 => integer::<i64, Wrapping<u64>>(operation),
        Format::U64 => integer::<u64, Wrapping<u64>>(operation),
        Format::I128 => integer::<i128, Wrapping<u128>>(operation),
        Format::F16 => floating::<f16>(operation, complex),
        Format::F32 => floating::<f32>(operation, complex),
        Format::F64 => floating::<f64>(operation, complex),
        Format::F128 => wide!("quad", operation, complex),
        Format::LongDouble => wide!("extended", operation, complex),
    }
}

/// Only comparisons depend on the sign, so all else is done on `Bits`, the wrapping unsigned type of `T`'s size.
fn integer<T, Bits>(operation: Operation) -> Option<Kernel>
where
    T: Copy + PartialOrd,
    Bits: Number + BitAnd<Output = Bits> + BitOr<Output = Bits> + BitXor<Output = Bits>,
{
    match operation {
        Operation::BitAnd => Some(Bits::kernel::<And>()),
        Operation::BitOr => Some(Bits::kernel::<Or>()),
        Operation::BitXor => Some(Bits::kernel::<Xor>()),
        _ => ordering::<T>(operation).or_else(|| arithmetic::<Bits>(operation)),
    }
}

fn floating<T: Number>(operation: Operation, complex: bool) -> Option<Kernel> {
    match (operation, complex) {
        (Operation::Sum, true) => Some(vectorised::<[T; 2], ComplexSum>()),
        (Operation::Product, true) => Some(vectorised::<[T; 2], ComplexProduct>()),
        (_, true) => None,
        _ => arithmetic::<T>(operation).or_else(|| ordering::<T>(operation)),
    }
}

fn arithmetic<T: Number>(operation: Operation) -> Option<Kernel> {
    Some(match operation {
        Operation::Sum => T::kernel::<Sum>(),
        Operation::Product => T::kernel::<Product>(),
        Operation::LogicalAnd => T::kernel::<Both>(),
        Operation::LogicalOr => T::kernel::<Either>(),
        Operation::LogicalXor => T::kernel::<OnlyOne>(),
        _ => return None,
    })
}

fn ordering<T: Copy + PartialOrd>(operation: Operation) -> Option<Kernel> {
    match operation {
        Operation::Min => Some(vectorised::<T, Min>()),
        Operation::Max => Some(vectorised::<T, Max>()),
        _ => None,
    }
}

fn located<const MAX: bool>(pair: Basic) -> Kernel {
    match pair {
        Basic::FloatInt => location::<f32, i32, MAX>,
        Basic::DoubleInt => location::<f64, i32, MAX>,
        Basic::LongInt => location::<i64, i32, MAX>,
        Basic::ShortInt => location::<i16, i32, MAX>,
        Basic::TwoReal => location::<f32, f32, MAX>,
        Basic::TwoDoublePrecision => location::<f64, f64, MAX>,
        Basic::LongDoubleInt if MAX => in_c!("extended_max_location"),
        Basic::LongDoubleInt => in_c!("extended_min_location"),
        _ => location::<i32, i32, MAX>,
    }
}

fn selection<const RIGHT: bool>(basic: Basic) -> Kernel {
    match (basic, basic.size()) {
        (Basic::ShortInt, _) => select_pairs::<2, RIGHT>,
        (Basic::DoubleInt | Basic::LongInt, _) => select_pairs::<8, RIGHT>,
        (Basic::LongDoubleInt, _) => select_pairs::<16, RIGHT>,
        (_, 1) => select::<1, RIGHT>,
        (_, 2) => select::<2, RIGHT>,
        (_, 4) => select::<4, RIGHT>,
        (_, 8) => select::<8, RIGHT>,
        (_, 16) => select::<16, RIGHT>,
        _ => select::<32, RIGHT>,
    }
}

trait Number: Copy + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    const ZERO: Self;
    const ONE: Self;
    /// Whether processors have vector instructions for it.
    const HAS_VECTORS: bool = true;

    #[inline(always)]
    fn truth(value: bool) -> Self {
        if value { Self::ONE } else { Self::ZERO }
    }

    fn kernel<C: Combine<Self>>() -> Kernel {
        if Self::HAS_VECTORS { vectorised::<Self, C>() } else { portable::<Self, C> }
    }
}

macro_rules! numbers {
    ($($type:ty: $zero:expr, $one:expr, $vectors:literal;)*) => {$(
        impl Number for $type {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const HAS_VECTORS: bool = $vectors;
        }
    )*};
}

numbers! {
    Wrapping<u8>: Wrapping(0), Wrapping(1), true;
    Wrapping<u16>: Wrapping(0), Wrapping(1), true;
    Wrapping<u32>: Wrapping(0), Wrapping(1), true;
    Wrapping<u64>: Wrapping(0), Wrapping(1), true;
    Wrapping<u128>: Wrapping(0), Wrapping(1), false;
    f16: f16::ZERO, f16::ONE, false;
    f32: 0.0, 1.0, true;
    f64: 0.0, 1.0, true;
}

/// Declares each operation as a type, so that it is inlined into its loops.
macro_rules! operations {
    ($($name:ident<$bound:path> on $type:ty = |$left:ident, $right:ident| $result:expr;)*) => {$(
        struct $name;

        impl<T: $bound> Combine<$type> for $name {
            #[inline(always)]
            fn apply($left: $type, $right: $type) -> $type {
                $result
            }
        }
    )*};
}

operations! {
    Sum<Number> on T = |a, b| a + b;
    Product<Number> on T = |a, b| a * b;
    Min<PartialOrd> on T = |a, b| if a < b { a } else { b };
    Max<PartialOrd> on T = |a, b| if a > b { a } else { b };
    And<BitAnd<Output = T>> on T = |a, b| a & b;
    Or<BitOr<Output = T>> on T = |a, b| a | b;
    Xor<BitXor<Output = T>> on T = |a, b| a ^ b;
    Both<Number> on T = |a, b| T::truth((a != T::ZERO) & (b != T::ZERO));
    Either<Number> on T = |a, b| T::truth((a != T::ZERO) | (b != T::ZERO));
    OnlyOne<Number> on T = |a, b| T::truth((a != T::ZERO) ^ (b != T::ZERO));
    ComplexSum<Number> on [T; 2] = |a, b| [a[0] + b[0], a[1] + b[1]];
    ComplexProduct<Number> on [T; 2] = |a, b| [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]];
}
