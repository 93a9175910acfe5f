//! Puts and gets of blocks that lie a fixed distance apart.

use tutti_core::error::{Error, Result};
use tutti_datatype::{Basic, Buffer, Datatype};

use crate::call::{self, Call, bytes_of, invalid, require_pointer};
use crate::context::Ctx;
use crate::place::Location;
use crate::rma::copy;

/// `blocks` blocks of `block` elements of `width` bytes. The strides count elements.
#[derive(Clone, Copy)]
pub struct Strided {
    pub dest: *mut u8,
    pub source: *const u8,
    pub dest_stride: isize,
    pub source_stride: isize,
    pub block: usize,
    pub blocks: usize,
    pub width: usize,
}

/// One side of a transfer, in bytes.
#[derive(Clone, Copy)]
struct Series {
    first: *mut u8,
    stride: isize,
    block: usize,
    blocks: usize,
    /// From the lowest byte to the first block.
    lead: usize,
    extent: usize,
}

#[inline(never)]
pub unsafe fn put_strided(call: Call, ctx: Ctx, strided: Strided, pe: i32) {
    call::run(call, |world| {
        let pe = ctx.world_pe(pe, strided.dest)?;
        let Some((to, from)) = strided.sides(pe, "source", strided.source)? else { return Ok(()) };
        match world.locate("destination", to.lowest(), to.extent, pe)? {
            Location::Direct(there) => {
                // SAFETY: the one series is symmetric memory, and the caller vouches for the other.
                unsafe { to.moved_to(there as usize).copy_from(from) };
                world.wake(pe);
                Ok(())
            }
            Location::Far(there) => world.order(ctx, |orders| {
                // SAFETY: the caller vouches for the source.
                unsafe { orders.put(pe, to.moved_to(there).buffer()?, &from.buffer()?) }?;
                orders.finish(pe)
            }),
        }
    })
}

#[inline(never)]
pub unsafe fn get_strided(call: Call, ctx: Ctx, strided: Strided, pe: i32) {
    call::run(call, |world| {
        let pe = ctx.world_pe(pe, strided.source)?;
        let Some((to, from)) = strided.sides(pe, "destination", strided.dest)? else { return Ok(()) };
        match world.locate_source(from.lowest(), from.extent, pe)? {
            // SAFETY: the one series is symmetric memory, and the caller vouches for the other.
            Location::Direct(there) => unsafe { to.copy_from(from.moved_to(there as usize)) },
            Location::Far(there) => world.order(ctx, |orders| {
                // SAFETY: the caller vouches for the destination.
                unsafe { orders.get(pe, from.moved_to(there).buffer()?, &to.buffer()?) };
                orders.finish(pe)
            })?,
        }
        Ok(())
    })
}

impl Strided {
    /// The destination and the source of an access to `pe`, which is counted. `None` if there is nothing to move.
    #[inline(always)]
    fn sides(self, pe: u32, local_name: &str, local: *const u8) -> Result<Option<(Series, Series)>> {
        let Self { dest, source, dest_stride, source_stride, block, blocks, width } = self;
        if block == 0 || blocks == 0 {
            return Ok(None);
        }
        require_pointer(local_name, local)?;
        let to = Series::new(dest, dest_stride, block, blocks, width)?;
        let from = Series::new(source, source_stride, block, blocks, width)?;
        call::count_access(pe, from.block * blocks);
        Ok(Some((to, from)))
    }
}

impl Series {
    fn new(first: *const u8, stride: isize, block: usize, blocks: usize, width: usize) -> Result<Self> {
        let (block, step) = (bytes_of(block, width)?, stride.checked_mul(width as isize));
        bytes_of(blocks, block)?;
        let series = || {
            let reach = step?.checked_mul(blocks as isize - 1)?;
            let (lead, extent) = (reach.min(0).unsigned_abs(), reach.unsigned_abs().checked_add(block)?);
            Some(Self { first: first.cast_mut(), stride: step?, block, blocks, lead, extent })
        };
        series().ok_or_else(|| too_far(stride))
    }

    fn lowest(self) -> *const u8 {
        self.first.wrapping_sub(self.lead)
    }

    fn moved_to(self, lowest: usize) -> Self {
        Self { first: (lowest + self.lead) as _, ..self }
    }

    unsafe fn copy_from(self, source: Self) {
        let (mut to, mut from) = (self.first, source.first);
        for _ in 0..self.blocks {
            // SAFETY: the caller vouches for both series.
            unsafe { copy(to, from, self.block) };
            (to, from) = (to.wrapping_offset(self.stride), from.wrapping_offset(source.stride));
        }
    }

    unsafe fn buffer(self) -> Result<Buffer> {
        let layout = Datatype::hvector(self.blocks, self.block, self.stride, &Datatype::basic(Basic::Byte));
        // SAFETY: the caller vouches for the series.
        Ok(unsafe { Buffer::new(self.first, 1, &layout.map_err(|_| too_far(self.stride))?) })
    }
}

#[cold]
fn too_far(stride: isize) -> Error {
    invalid(format!("A stride of {stride} leads out of the address space."))
}
