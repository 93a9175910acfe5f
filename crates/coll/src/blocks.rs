//! Buffers that hold one block for each rank.

use smallvec::SmallVec;
use tutti_datatype::{Buffer, Datatype};

use crate::components::operation::Layout;

/// A buffer with one block for each rank.
pub trait Blocks {
    /// Whether all blocks have one length, which every rank therefore knows.
    const EVEN: bool;

    fn block(&self, rank: usize) -> Buffer;

    fn layout(&self) -> Layout<'_>;

    /// The address and the length of each block, if they are plain bytes back to back.
    #[inline(always)]
    fn plain(&self) -> Option<(*mut u8, usize)> {
        None
    }

    /// The packed bytes of the first `ranks` blocks.
    fn total(&self, ranks: usize) -> usize {
        (0..ranks).map(|rank| self.block(rank).len()).sum()
    }
}

/// Blocks of one size, back to back.
pub struct Even {
    address: *mut u8,
    count: usize,
    datatype: Datatype,
}

/// Blocks of any size, place and datatype, as the `v` and `w` collectives have.
pub type Uneven = SmallVec<[Buffer; 8]>;

impl Even {
    /// # Safety
    /// `address` must hold `count` elements for each rank for as long as the collective runs.
    #[inline]
    pub unsafe fn new(address: *mut u8, count: usize, datatype: Datatype) -> Self {
        Self { address, count, datatype }
    }
}

impl Blocks for Even {
    const EVEN: bool = true;

    fn layout(&self) -> Layout<'_> {
        Layout::Even(self)
    }

    #[inline]
    fn block(&self, rank: usize) -> Buffer {
        let offset = ((rank * self.count) as isize).wrapping_mul(self.datatype.extent());
        // SAFETY: `new` was promised a block for every rank.
        unsafe { Buffer::new(self.address.wrapping_offset(offset), self.count, &self.datatype) }
    }

    #[inline(always)]
    fn plain(&self) -> Option<(*mut u8, usize)> {
        let first = self.datatype.is_dense().then(|| self.block(0))?;
        Some((first.contiguous()?, first.len()))
    }

    #[inline]
    fn total(&self, ranks: usize) -> usize {
        ranks * self.count * self.datatype.size()
    }
}

impl Blocks for Uneven {
    const EVEN: bool = false;

    fn layout(&self) -> Layout<'_> {
        Layout::Uneven(self)
    }

    #[inline]
    fn block(&self, rank: usize) -> Buffer {
        self[rank].clone()
    }
}

/// The address of a rank's own block if that is `len` plain bytes, or `in_place` if it has none.
#[inline(always)]
pub(crate) fn address_or(own: Option<&Buffer>, in_place: *mut u8, len: usize) -> Option<*mut u8> {
    own.map_or(Some(in_place), |own| own.contiguous().filter(|_| own.len() == len))
}
