//! How gfortran 8 and later pass a `TYPE(*), DIMENSION(..)` argument.
#![allow(dead_code, reason = "Open MPI's `mpi_f08` has no descriptors")]

use std::slice;

#[repr(C)]
pub struct Descriptor {
    /// The first element.
    pub address: *mut u8,
    offset: isize,
    pub element_size: usize,
    version: i32,
    rank: u8,
    element_type: u8,
    attribute: i16,
    /// The bytes that strides count in: more than an element for a component of an array of structures.
    span: isize,
    bounds: [Bounds; 0],
}

#[repr(C)]
struct Bounds {
    stride: isize,
    lower: isize,
    upper: isize,
}

/// An array section that has gaps, or runs backwards.
pub struct Section {
    pub address: *mut u8,
    pub element_size: usize,
    /// The fastest first.
    pub dimensions: Vec<Dimension>,
}

#[derive(Clone, Copy)]
pub struct Dimension {
    pub len: usize,
    /// In bytes.
    pub stride: isize,
}

impl Descriptor {
    /// `None` if the elements lie one after another.
    #[inline]
    pub fn section(&self) -> Option<Section> {
        let (mut expected, mut has_gaps) = (self.element_size as isize, false);
        for Dimension { len, stride } in self.dimensions() {
            // An empty array, or one of assumed size.
            if len == 0 {
                return None;
            }
            has_gaps |= len > 1 && stride != expected;
            expected = expected.wrapping_mul(len as isize);
        }
        (has_gaps && self.element_size > 0).then(|| Section {
            address: self.address,
            element_size: self.element_size,
            dimensions: self.dimensions().filter(|dimension| dimension.len > 1).collect(),
        })
    }

    #[inline]
    fn dimensions(&self) -> impl Iterator<Item = Dimension> {
        // SAFETY: only gfortran makes a descriptor, and it puts the bounds of every dimension at the end.
        let bounds = unsafe { slice::from_raw_parts(self.bounds.as_ptr(), self.rank.into()) };
        bounds.iter().map(|Bounds { stride, lower, upper }| Dimension {
            len: (upper - lower + 1).max(0) as usize,
            stride: stride.wrapping_mul(self.span.max(self.element_size as isize)),
        })
    }
}

impl Section {
    pub fn bytes(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.len).product::<usize>() * self.element_size
    }

    /// Where the byte is that would be at `position` if there were no gaps.
    pub fn offset_of(&self, position: usize) -> isize {
        let (mut index, mut offset) = (position / self.element_size, (position % self.element_size) as isize);
        for Dimension { len, stride } in &self.dimensions {
            offset += (index % len) as isize * stride;
            index /= len;
        }
        offset
    }
}
