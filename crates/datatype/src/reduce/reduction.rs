//! A predefined operation on any datatype that is made of one predefined type.

use std::ptr;

use super::{Kernel, Operation, kernel};
use crate::{Basic, Buffer, Datatype};

/// An operation bound to a datatype.
#[derive(Clone)]
pub struct Reduction {
    kernel: Kernel,
    basic: Basic,
    arrangement: Arrangement,
}

#[derive(Clone)]
enum Arrangement {
    /// Like an array of the basic type that starts at `offset`, with `per_element` items to each element.
    Array {
        offset: isize,
        per_element: usize,
    },
    Spread(Datatype),
}

impl Reduction {
    /// For an array of `basic`. Fails if the operation does not apply to it.
    #[inline]
    pub fn basic(operation: Operation, basic: Basic) -> Option<Reduction> {
        let arrangement = Arrangement::Array { offset: 0, per_element: 1 };
        Some(Reduction { kernel: kernel(operation, basic)?, basic, arrangement })
    }

    /// Fails if `datatype` mixes predefined types, or the operation does not apply to the one it has.
    pub fn new(operation: Operation, datatype: &Datatype) -> Option<Reduction> {
        let basic = datatype.uniform()?;
        let arrangement = if datatype.is_dense() && basic.size() == basic.extent() {
            Arrangement::Array { offset: datatype.origin(), per_element: datatype.size() / basic.size() }
        } else {
            Arrangement::Spread(datatype.clone())
        };
        Some(Reduction { kernel: kernel(operation, basic)?, basic, arrangement })
    }

    /// Computes `out = left op right` for `count` elements, and leaves the datatype's gaps alone.
    ///
    /// # Safety
    /// Each pointer must be a valid buffer of `count` elements. `out` may equal an input but not otherwise overlap it.
    #[inline]
    pub unsafe fn apply(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: the caller vouches for the buffers.
        unsafe {
            match self.arrangement {
                Arrangement::Array { offset, per_element } => {
                    let (left, right) = (left.wrapping_offset(offset), right.wrapping_offset(offset));
                    (self.kernel)(left, right, out.wrapping_offset(offset), count * per_element);
                }
                Arrangement::Spread(ref datatype) => self.apply_spread(datatype, left, right, out, count),
            }
        }
    }

    unsafe fn apply_spread(&self, datatype: &Datatype, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        let (size, padded) = (self.basic.size(), self.basic.size() != self.basic.extent());
        // The bytes of a padded pair that the previous runs have covered.
        let mut within = 0;
        // SAFETY: the buffer only supplies offsets.
        let offsets = unsafe { Buffer::new(ptr::null_mut(), count, datatype) };
        offsets.for_each_run(|offset, len| {
            let apply = |skip: usize, items| {
                let at = offset.addr().wrapping_add(skip);
                // SAFETY: whole items start at this offset in each of the caller's buffers.
                unsafe { (self.kernel)(left.wrapping_add(at), right.wrapping_add(at), out.wrapping_add(at), items) }
            };
            if padded {
                ((size - within) % size..len).step_by(size).for_each(|start| apply(start, 1));
                within = (within + len) % size;
            } else {
                apply(0, len / size);
            }
        });
    }
}
