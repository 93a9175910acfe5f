//! Typed vectors and how two of them are combined.

use std::ops::Range;

use tutti_datatype::{Buffer, Datatype, Kernel, Operation};

use crate::Call;
use crate::components::operation::AnyReduction;
use crate::scratch::{ALIGNMENT, Scratch};

/// A reduction's input and output.
pub type Vectors = (*const u8, *mut u8);

/// An associative operation on the elements of one datatype.
pub trait Combine {
    fn is_commutative(&self) -> bool;

    /// Which of MPI's operations it is, for a library that has its own code for them.
    fn predefined(&self) -> Option<Operation> {
        None
    }

    /// Sets `out` to `left op right`.
    ///
    /// # Safety
    /// Each pointer must hold `count` elements. `out` may equal either input, and overlaps them in no other way.
    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize);
}

impl Combine for Kernel {
    fn is_commutative(&self) -> bool {
        true
    }

    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: a kernel asks for the same as this method.
        unsafe { self(left, right, out, count) }
    }
}

impl Combine for &dyn Combine {
    fn is_commutative(&self) -> bool {
        (**self).is_commutative()
    }

    fn predefined(&self) -> Option<Operation> {
        (**self).predefined()
    }

    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: it is the same method.
        unsafe { (**self).combine(left, right, out, count) }
    }
}

/// The arguments that all reducing collectives share.
pub struct Reduction<C> {
    input: *mut u8,
    output: *mut u8,
    count: usize,
    datatype: Datatype,
    operation: C,
}

/// Elements of a reduction's datatype, in the user's memory or in scratch that outlives the vector.
pub(crate) struct Vector<'a, C> {
    address: *mut u8,
    pub count: usize,
    reduction: &'a Reduction<C>,
}

/// Scratch laid out as several vectors of equal length.
pub(crate) struct Slots<'a, C> {
    scratch: Scratch<'a>,
    /// From the start of a slot's memory to its vector's address.
    origin: isize,
    stride: usize,
    reduction: &'a Reduction<C>,
}

impl<C: Combine> Reduction<C> {
    /// `input` equal to `output` means in place.
    ///
    /// # Safety
    /// While the collective runs, `input` must hold `count` elements if this rank contributes, and `output` as many as
    /// it receives.
    #[inline]
    pub unsafe fn new(input: *const u8, output: *mut u8, count: usize, datatype: Datatype, operation: C) -> Self {
        Self { input: input.cast_mut(), output, count, datatype, operation }
    }

    pub(crate) fn erased(&self) -> AnyReduction<'_> {
        let Self { input, output, count, .. } = *self;
        Reduction { input, output, count, datatype: self.datatype.clone(), operation: &self.operation }
    }

    /// The input, the output and how to combine two such vectors, if they are plain bytes and no user's code runs.
    #[inline(always)]
    pub(crate) fn plain(&self) -> Option<(Vectors, impl Fn(*const u8, *const u8, *mut u8))> {
        // SAFETY: a shortcut combines only whole vectors, into one that is equal to them or apart.
        let combine = |left, right, out| unsafe { self.operation.combine(left, right, out, self.count) };
        let is_plain = self.operation.predefined().is_some() && self.input().is_packed();
        is_plain.then_some(((self.input.cast_const(), self.output), combine))
    }

    pub(crate) fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    pub(crate) fn operation(&self) -> &C {
        &self.operation
    }

    #[inline]
    pub(crate) fn input(&self) -> Vector<'_, C> {
        Vector { address: self.input, count: self.count, reduction: self }
    }

    #[inline]
    pub(crate) fn output(&self) -> Vector<'_, C> {
        Vector { address: self.output, count: self.count, reduction: self }
    }
}

impl<C> Clone for Vector<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C> Copy for Vector<'_, C> {}

impl<'a, C: Combine> Vector<'a, C> {
    #[inline]
    pub fn bytes(self) -> usize {
        self.count * self.reduction.datatype.size()
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        self.reduction.operation.is_commutative()
    }

    #[inline]
    pub fn is(self, other: Self) -> bool {
        self.address == other.address
    }

    #[inline]
    pub fn part(self, range: Range<usize>) -> Self {
        debug_assert!(range.start <= range.end && range.end <= self.count);
        let offset = (range.start as isize).wrapping_mul(self.reduction.datatype.extent());
        Self { address: self.address.wrapping_offset(offset), count: range.end - range.start, ..self }
    }

    /// Whether its packed bytes are a vector too.
    #[inline]
    pub fn is_packed(self) -> bool {
        self.reduction.datatype.is_dense() && self.reduction.datatype.true_lower_bound() == 0
    }

    /// As many elements at `address`.
    ///
    /// # Safety
    /// The memory must hold them for as long as the vector is used.
    #[inline]
    pub unsafe fn like_at(self, address: *const u8) -> Self {
        Self { address: address.cast_mut(), ..self }
    }

    #[inline]
    pub fn buffer(self) -> Buffer {
        // SAFETY: a vector is valid memory for its elements.
        unsafe { Buffer::new(self.address, self.count, &self.reduction.datatype) }
    }

    #[inline]
    pub fn copy_from(self, source: Self) {
        if !self.is(source) {
            source.buffer().copy_to(&self.buffer());
        }
    }

    /// The arguments of a collective that reduces this vector into `output`.
    pub fn reduced_into(self, output: Self) -> Reduction<C>
    where
        C: Copy,
    {
        let Reduction { ref datatype, operation, .. } = *self.reduction;
        Reduction {
            input: self.address,
            output: output.address,
            count: self.count,
            datatype: datatype.clone(),
            operation,
        }
    }

    /// Becomes `left op right`; it may be either of them.
    #[inline]
    pub fn combine(self, left: Self, right: Self) {
        debug_assert!(left.count == self.count && right.count == self.count);
        if self.count > 0 {
            // SAFETY: vectors are valid memory, and algorithms combine only equal or disjoint ones.
            unsafe { self.reduction.operation.combine(left.address, right.address, self.address, self.count) }
        }
    }

    /// Becomes `own` combined with `other`, the one that comes from lower ranks on the left.
    #[inline]
    pub fn merge(self, own: Self, other: Self, other_is_lower: bool) {
        let (left, right) = if other_is_lower { (other, own) } else { (own, other) };
        self.combine(left, right);
    }

    /// How many elements are combined at a time, so that they stay in the cache. The same on all ranks.
    #[inline]
    pub fn segment_count(self, call: &Call<'_>) -> usize {
        let limit = call.selection().segment_bytes;
        if self.bytes() <= limit { self.count.max(1) } else { (limit / self.reduction.datatype.size()).max(1) }
    }

    /// Scratch for `slots` vectors of `count` elements.
    #[inline]
    pub fn slots(self, call: &Call<'a>, slots: usize, count: usize) -> Slots<'a, C> {
        let datatype = &self.reduction.datatype;
        let (extent, first) = (datatype.extent(), datatype.true_lower_bound());
        let last = first + count.saturating_sub(1) as isize * extent;
        // A user's function may assign whole structures, so the last element gets its padding too.
        let end = first.max(last) + datatype.true_extent().max(extent.abs());
        let start = first.min(last) & -(ALIGNMENT as isize);
        let stride = ((end - start) as usize).next_multiple_of(ALIGNMENT);
        Slots { scratch: call.scratch(slots * stride), origin: -start, stride, reduction: self.reduction }
    }
}

impl<'a, C> Slots<'a, C> {
    /// The first `count` elements of a slot.
    #[inline]
    pub fn get(&self, slot: usize, count: usize) -> Vector<'a, C> {
        let address = self.scratch.address().wrapping_add(slot * self.stride).wrapping_offset(self.origin);
        Vector { address, count, reduction: self.reduction }
    }
}
