//! Single numbers, handles and addresses.

use std::ffi::c_void;
use std::ptr::NonNull;

use tutti_core::datatype::Data;
use tutti_core::error::{Class, Error, Result};
use tutti_core::handle::DatatypeHandle;

use super::null_argument;

/// `MPI_UNDEFINED`, which is the same in every ABI.
pub const UNDEFINED: i32 = -32766;

/// A C type that stands for the neutral type `T`.
pub trait CValue<T>: Copy {
    fn load(self) -> T;
    fn store(value: T) -> Self;
}

impl<T: Copy> CValue<T> for T {
    #[inline(always)]
    fn load(self) -> T {
        self
    }

    #[inline(always)]
    fn store(value: T) -> Self {
        value
    }
}

impl CValue<i64> for i32 {
    #[inline(always)]
    fn load(self) -> i64 {
        self.into()
    }

    /// The standard's answer for a size or count that an `int` cannot hold is `MPI_UNDEFINED`.
    #[inline(always)]
    fn store(value: i64) -> Self {
        value.try_into().unwrap_or(UNDEFINED)
    }
}

impl CValue<bool> for i32 {
    #[inline(always)]
    fn load(self) -> bool {
        self != 0
    }

    #[inline(always)]
    fn store(value: bool) -> Self {
        value.into()
    }
}

/// Where a program's data is, or a sentinel in its place. `MPI_BOTTOM` is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Address(pub *mut u8);

impl Address {
    pub const IN_PLACE: Self = Self(std::ptr::without_provenance_mut(1));
    pub const AUTOMATIC: Self = Self(std::ptr::without_provenance_mut(2));

    /// The pointer, for an argument that takes no sentinel.
    #[inline(always)]
    pub fn get(self) -> Result<*mut u8> {
        if self == Self::IN_PLACE || self == Self::AUTOMATIC { Err(self.misplaced()) } else { Ok(self.0) }
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self == Self::IN_PLACE
    }

    #[cold]
    #[inline(never)]
    fn misplaced(self) -> Error {
        let sentinel = if self.is_in_place() { "MPI_IN_PLACE" } else { "MPI_BUFFER_AUTOMATIC" };
        Error::new(Class::Buffer, format!("{sentinel} is not allowed as this buffer."))
    }
}

impl From<*mut c_void> for Address {
    fn from(pointer: *mut c_void) -> Self {
        Self(pointer.cast())
    }
}

#[inline(always)]
pub(crate) fn data(address: Address, count: i64, datatype: DatatypeHandle) -> Data {
    Data { address: address.0, count, datatype }
}

/// An output. The program's variable is left alone unless this is set.
pub struct Out<'a, T>(&'a mut Option<T>);

impl<'a, T> Out<'a, T> {
    #[inline(always)]
    pub fn to(value: &'a mut Option<T>) -> Self {
        Self(value)
    }

    /// Never fails: the result lets a handler end with it. A count too large for an `int` reads `MPI_UNDEFINED` there.
    #[inline(always)]
    pub fn set(self, value: T) -> Result<()> {
        *self.0 = Some(value);
        Ok(())
    }
}

/// # Safety
/// See the [module](super).
#[inline(always)]
pub unsafe fn read<C: CValue<T>, T>(pointer: *mut C, name: &str) -> Result<T> {
    // SAFETY: the caller vouches for a pointer that is not null.
    Ok(unsafe { non_null(pointer, name)?.read_unaligned() }.load())
}

#[inline(always)]
fn non_null<C>(pointer: *mut C, name: &str) -> Result<NonNull<C>> {
    NonNull::new(pointer).ok_or_else(|| null_argument(name))
}

/// Holds an output until it is dropped.
pub struct OutSlot<C: CValue<T>, T> {
    pointer: NonNull<C>,
    value: Option<T>,
}

impl<C: CValue<T>, T> OutSlot<C, T> {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new(pointer: *mut C, name: &str) -> Result<Self> {
        Ok(Self { pointer: non_null(pointer, name)?, value: None })
    }

    #[inline(always)]
    pub fn get(&mut self) -> Out<'_, T> {
        Out(&mut self.value)
    }

    /// For an output that gets a value even if the call fails.
    #[inline(always)]
    pub fn or(&mut self, otherwise: T) -> Out<'_, T> {
        self.value = Some(otherwise);
        self.get()
    }
}

impl<C: CValue<T>, T> Drop for OutSlot<C, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(value) = self.value.take() {
            // SAFETY: the caller of `new` vouched for the pointer.
            unsafe { self.pointer.write_unaligned(C::store(value)) };
        }
    }
}

/// Holds a copy of a program's variable, and writes it back when dropped, if it has changed.
pub struct InOutSlot<C: CValue<T>, T: Copy + PartialEq> {
    pointer: NonNull<C>,
    before: T,
    value: T,
}

impl<C: CValue<T>, T: Copy + PartialEq> InOutSlot<C, T> {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new(pointer: *mut C, name: &str) -> Result<Self> {
        // SAFETY: the caller vouches for the pointer.
        let value = unsafe { read(pointer, name) }?;
        Ok(Self { pointer: non_null(pointer, name)?, before: value, value })
    }

    #[inline(always)]
    pub fn get(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<C: CValue<T>, T: Copy + PartialEq> Drop for InOutSlot<C, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.value != self.before {
            // SAFETY: the caller of `new` vouched for the pointer.
            unsafe { self.pointer.write_unaligned(C::store(self.value)) };
        }
    }
}
