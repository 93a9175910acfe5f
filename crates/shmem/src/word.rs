//! The integers that are read, written and updated in one piece.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use tutti_datatype::{Basic, Operation};

/// An atomic memory operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Amo {
    Fetch,
    Set,
    Add,
    And,
    Or,
    Xor,
}

impl Amo {
    pub(crate) fn operation(self) -> Operation {
        match self {
            Self::Fetch => Operation::NoOp,
            Self::Set => Operation::Replace,
            Self::Add => Operation::Sum,
            Self::And => Operation::BitAnd,
            Self::Or => Operation::BitOr,
            Self::Xor => Operation::BitXor,
        }
    }
}

/// All pointers must be aligned.
pub trait Word: Copy + Default + Eq {
    const BASIC: Basic;
    unsafe fn load(at: *const Self) -> Self;
    unsafe fn store(at: *mut Self, value: Self);
    /// Returns the old value.
    unsafe fn apply(at: *mut Self, amo: Amo, operand: Self) -> Self;
    unsafe fn compare_swap(at: *mut Self, expected: Self, new: Self) -> Self;
}

macro_rules! words {
    ($($word:ty: $atomic:ty, $basic:ident;)*) => {$(
        impl Word for $word {
            const BASIC: Basic = Basic::$basic;

            #[inline(always)]
            unsafe fn load(at: *const Self) -> Self {
                // SAFETY: the caller vouches for the word.
                unsafe { <$atomic>::from_ptr(at.cast_mut()) }.load(Acquire)
            }

            #[inline(always)]
            unsafe fn store(at: *mut Self, value: Self) {
                // SAFETY: the caller vouches for the word.
                unsafe { <$atomic>::from_ptr(at) }.store(value, Release)
            }

            #[inline(always)]
            unsafe fn apply(at: *mut Self, amo: Amo, operand: Self) -> Self {
                // SAFETY: the caller vouches for the word.
                let word = unsafe { <$atomic>::from_ptr(at) };
                match amo {
                    Amo::Fetch => word.load(SeqCst),
                    Amo::Set => word.swap(operand, SeqCst),
                    Amo::Add => word.fetch_add(operand, SeqCst),
                    Amo::And => word.fetch_and(operand, SeqCst),
                    Amo::Or => word.fetch_or(operand, SeqCst),
                    Amo::Xor => word.fetch_xor(operand, SeqCst),
                }
            }

            #[inline(always)]
            unsafe fn compare_swap(at: *mut Self, expected: Self, new: Self) -> Self {
                // SAFETY: the caller vouches for the word.
                let word = unsafe { <$atomic>::from_ptr(at) };
                word.compare_exchange(expected, new, SeqCst, Relaxed).unwrap_or_else(|found| found)
            }
        }
    )*};
}

words! {
    u8: AtomicU8, Uint8;
    u16: AtomicU16, Uint16;
    u32: AtomicU32, Uint32;
    u64: AtomicU64, Uint64;
}

/// The type of a variable that a PE waits on.
pub trait Ivar: Copy + Ord + std::fmt::Display {
    unsafe fn read(at: *const Self) -> Self;
}

macro_rules! ivars {
    ($($ivar:ty: $word:ty),*) => {$(
        impl Ivar for $ivar {
            #[inline(always)]
            unsafe fn read(at: *const Self) -> Self {
                // SAFETY: the caller vouches for an aligned variable.
                unsafe { <$word>::load(at.cast()) as Self }
            }
        }
    )*};
}

ivars!(i16: u16, u16: u16, i32: u32, u32: u32, i64: u64, u64: u64);
