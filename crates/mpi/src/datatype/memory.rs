//! Slices as the runtime takes them: an address, a count and a datatype.

use std::marker::PhantomData;
use std::ptr;

use tutti_capi::arguments::Address;
use tutti_core::datatype::handle_of;
use tutti_core::handle::DatatypeHandle;

use super::Datatype;

/// Describes a `T` as some elements of a datatype.
#[derive(Clone, Copy)]
pub struct Unit<T> {
    datatype: DatatypeHandle,
    elements: usize,
    described: PhantomData<T>,
}

/// Holds a slice's borrow, but not its type.
#[derive(Clone, Copy)]
pub struct Memory<Borrow> {
    pub address: Address,
    pub count: i64,
    pub datatype: DatatypeHandle,
    borrow: PhantomData<Borrow>,
}

pub type Input<'a> = Memory<&'a ()>;
/// A short path and its handler both need it, so it is `Copy`.
pub type Output<'a> = Memory<fn() -> &'a mut ()>;

impl<T: Datatype> Unit<T> {
    /// Present if a predefined type can stand for `T`. Only those take the short paths.
    #[inline(always)]
    pub fn plain() -> Option<Self> {
        let (basic, len) = const { T::SHAPE.run }?;
        Some(Self::new(handle_of(basic), len))
    }

    #[inline(always)]
    pub(super) fn new(datatype: DatatypeHandle, elements: usize) -> Self {
        Self { datatype, elements, described: PhantomData }
    }

    #[inline(always)]
    pub fn input(self, slice: &[T]) -> Input<'_> {
        self.memory(slice.as_ptr().cast_mut(), slice.len())
    }

    #[inline(always)]
    pub fn output(self, slice: &mut [T]) -> Output<'_> {
        self.memory(slice.as_mut_ptr(), slice.len())
    }

    /// Where a reduction's operands are, which is in place if there is no slice.
    #[inline(always)]
    pub fn source(self, slice: Option<&[T]>) -> Address {
        slice.map_or(Address::IN_PLACE, |slice| self.input(slice).address)
    }

    /// The vector's spare capacity must hold `len` elements.
    pub fn spare(self, vector: &mut Vec<T>, len: usize) -> Output<'_> {
        self.memory(vector.spare_capacity_mut()[..len].as_mut_ptr().cast(), len)
    }

    /// The count for `len` values, which must exist in memory.
    #[inline(always)]
    pub fn count(self, len: usize) -> i64 {
        (len * self.elements) as i64
    }

    #[inline(always)]
    fn memory<Borrow>(self, start: *mut T, len: usize) -> Memory<Borrow> {
        // The address of an empty slice is its alignment, and the runtime reads 1 as `MPI_IN_PLACE`.
        let is_sentinel = align_of::<T>() <= 2 && (len == 0 || size_of::<T>() == 0);
        let address = Address(if is_sentinel { ptr::null_mut() } else { start.cast() });
        Memory { address, count: self.count(len), datatype: self.datatype, borrow: PhantomData }
    }
}

impl<Borrow> Memory<Borrow> {
    /// For a blocking call that serves both directions.
    #[inline(always)]
    pub fn erased(self) -> Memory<()> {
        Memory { address: self.address, count: self.count, datatype: self.datatype, borrow: PhantomData }
    }
}
