//! Combines operands that lie in the user's buffers or, packed, in shared memory.

use std::ops::Range;

use crate::components::operation::AnyReduction;
use crate::reduction::Vector;
use crate::{Call, Combine};

type AnyVector<'a> = Vector<'a, &'a dyn Combine>;

/// Where a range of a reduction's elements is.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Input,
    Output,
    /// The address of the range's first packed byte.
    Packed(*mut u8),
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    call: &'a Call<'a>,
    pub input: AnyVector<'a>,
    output: AnyVector<'a>,
    pub element_bytes: usize,
}

impl<'a> Folder<'a> {
    pub fn new(call: &'a Call<'a>, reduction: &'a AnyReduction<'a>) -> Self {
        let (input, output) = (reduction.input(), reduction.output());
        Self { call, input, output, element_bytes: reduction.datatype().size() }
    }

    pub fn bytes_in(self, range: &Range<usize>) -> usize {
        range.len() * self.element_bytes
    }

    /// # Safety
    /// A packed site must hold `range`, aligned, and no other rank may write it meanwhile, nor read it if it is `to`.
    pub unsafe fn copy(self, range: Range<usize>, from: Site, to: Site) {
        let len = self.bytes_in(&range);
        // SAFETY: the caller's promise.
        unsafe {
            match (from, to) {
                _ if from == to => {}
                (Site::Packed(from), Site::Packed(to)) => super::copy_bytes(from, to, len),
                (Site::Packed(from), _) => self.vector(range, to).buffer().unpack(0, from, len),
                (_, Site::Packed(to)) => self.vector(range, from).buffer().pack(0, to, len),
                _ => self.vector(range.clone(), to).copy_from(self.vector(range, from)),
            }
        }
    }

    /// Combines one or more `operands` from left to right. `into` may be one of them.
    ///
    /// # Safety
    /// As for `copy`.
    pub unsafe fn fold(self, range: Range<usize>, mut operands: impl Iterator<Item = Site> + Clone, into: Site) {
        let Some(first) = operands.next().filter(|_| !range.is_empty()) else { return };
        // SAFETY: the caller's promise. Packed bytes are used as a vector only if the datatype is packed.
        unsafe {
            let vector = |site| self.vector(range.clone(), site);
            let Some(second) = operands.next() else { return self.copy(range, first, into) };
            let result = vector(into);
            if !self.input.is_packed() || operands.clone().any(|later| vector(later).is(result)) {
                return self.fold_aside(range, first, &mut [second].into_iter().chain(operands), into);
            }
            result.combine(vector(first), vector(second));
            operands.for_each(|operand| result.combine(result, vector(operand)));
        }
    }

    /// Works in scratch that has the datatype's layout.
    #[inline(never)]
    unsafe fn fold_aside(self, range: Range<usize>, first: Site, rest: &mut dyn Iterator<Item = Site>, into: Site) {
        let (count, len) = (range.len(), self.bytes_in(&range));
        let slots = self.input.slots(self.call, 2, count);
        let (sum, spare) = (slots.get(0, count), slots.get(1, count));
        // SAFETY: as for `fold`.
        unsafe {
            let load = |site, scratch: AnyVector<'a>| match site {
                Site::Packed(from) if !self.input.is_packed() => {
                    scratch.buffer().unpack(0, from, len);
                    scratch
                }
                _ => self.vector(range.clone(), site),
            };
            rest.fold(load(first, sum), |left, right| {
                sum.combine(left, load(right, spare));
                sum
            });
            match into {
                Site::Packed(to) => sum.buffer().pack(0, to, len),
                _ => self.vector(range, into).copy_from(sum),
            }
        }
    }

    unsafe fn vector(self, range: Range<usize>, site: Site) -> AnyVector<'a> {
        match site {
            Site::Input => self.input.part(range),
            Site::Output => self.output.part(range),
            // SAFETY: as for `copy`.
            Site::Packed(address) => unsafe { self.input.part(range).like_at(address) },
        }
    }
}
