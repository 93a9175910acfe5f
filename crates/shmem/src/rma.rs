//! Contiguous puts and gets. To a direct PE, each is a range check and a copy.

use tutti_core::error::Result;
use tutti_datatype::Buffer;

use crate::call::{self, Call, bytes_of, require_pointer};
use crate::context::Ctx;
use crate::place::Location;
use crate::word::Word;
use crate::world::World;

const PUT: bool = true;
const GET: bool = false;

#[inline(always)]
pub unsafe fn put_value<W: Word>(call: Call, ctx: Ctx, dest: *mut W, value: W, pe: i32) {
    if let Some(target) = ctx.shortcut(pe)
        && let Some(there) = target.find_word(dest)
    {
        // SAFETY: it is an aligned word of symmetric memory.
        unsafe { W::store(there, value) };
        target.wake();
    } else {
        put_value_slowly(call, ctx, dest, value, pe);
    }
}

#[inline(never)]
fn put_value_slowly<W: Word>(call: Call, ctx: Ctx, dest: *mut W, value: W, pe: i32) {
    // SAFETY: the source is one word.
    unsafe { transfer_slowly::<PUT>(call, ctx, dest.cast(), (&raw const value).cast(), 1, size_of::<W>(), pe, true) }
}

#[inline(always)]
pub unsafe fn get_value<W: Word>(call: Call, ctx: Ctx, source: *const W, pe: i32) -> W {
    match ctx.shortcut(pe).and_then(|target| target.find_word(source)) {
        // SAFETY: it is an aligned word of symmetric memory.
        Some(there) => unsafe { W::load(there) },
        None => get_value_slowly(call, ctx, source, pe),
    }
}

#[inline(never)]
fn get_value_slowly<W: Word>(call: Call, ctx: Ctx, source: *const W, pe: i32) -> W {
    let mut value = W::default();
    // SAFETY: the destination is one word.
    unsafe { transfer_slowly::<GET>(call, ctx, (&raw mut value).cast(), source.cast(), 1, size_of::<W>(), pe, true) };
    value
}

macro_rules! transfers {
    ($($name:ident: $directly:ident or $direction:ident, blocks: $blocks:literal;)*) => {$(
        #[inline(never)]
        pub unsafe fn $name(call: Call, ctx: Ctx, dest: *mut u8, source: *const u8, count: usize, width: usize, pe: i32) {
            // SAFETY: the caller vouches for its own side.
            unsafe {
                if $directly(ctx, dest, source, count.saturating_mul(width), pe).is_none() {
                    transfer_slowly::<$direction>(call, ctx, dest, source, count, width, pe, $blocks);
                }
            }
        }
    )*};
}

transfers! {
    put: put_directly or PUT, blocks: true;
    put_nbi: put_directly or PUT, blocks: false;
    get: get_directly or GET, blocks: true;
    get_nbi: get_directly or GET, blocks: false;
}

#[inline(always)]
unsafe fn put_directly(ctx: Ctx, dest: *mut u8, source: *const u8, len: usize, pe: i32) -> Option<()> {
    let target = ctx.shortcut(pe).filter(|_| !source.is_null())?;
    // SAFETY: the range is symmetric memory, and the caller vouches for the source.
    unsafe { copy(target.find(dest, len)?, source, len) };
    target.wake();
    Some(())
}

#[inline(always)]
unsafe fn get_directly(ctx: Ctx, dest: *mut u8, source: *const u8, len: usize, pe: i32) -> Option<()> {
    let target = ctx.shortcut(pe).filter(|_| !dest.is_null())?;
    // SAFETY: the range is symmetric memory, and the caller vouches for the destination.
    unsafe { copy(dest, target.find(source, len)?, len) };
    Some(())
}

/// A single word is stored once. `memmove` may store it twice, and so undo what its receiver has written in between.
#[inline(always)]
pub(crate) unsafe fn copy(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        match len {
            8 => to.cast::<u64>().write_unaligned(from.cast::<u64>().read_unaligned()),
            4 => to.cast::<u32>().write_unaligned(from.cast::<u32>().read_unaligned()),
            2 => to.cast::<u16>().write_unaligned(from.cast::<u16>().read_unaligned()),
            _ => to.copy_from(from, len),
        }
    }
}

#[inline(never)]
unsafe fn transfer_slowly<const IS_PUT: bool>(
    call: Call,
    ctx: Ctx,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    width: usize,
    pe: i32,
    blocks: bool,
) {
    call::run(call, |world| {
        let (pe, len) = (ctx.world_pe(pe, if IS_PUT { dest } else { source })?, bytes_of(count, width)?);
        let transfer = if IS_PUT { World::put } else { World::get };
        // SAFETY: the caller vouches for its own side.
        unsafe { transfer(world, ctx, dest, source, len, pe, blocks) }
    })
}

impl World {
    pub unsafe fn put(
        &self,
        ctx: Ctx,
        dest: *mut u8,
        from: *const u8,
        len: usize,
        pe: u32,
        blocks: bool,
    ) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        require_pointer("source", from)?;
        call::count_access(pe, len);
        match self.locate("destination", dest, len, pe)? {
            Location::Direct(there) => {
                // SAFETY: the range is symmetric memory, and the caller vouches for the source.
                unsafe { copy(there, from, len) };
                self.wake(pe);
                Ok(())
            }
            Location::Far(there) => self.order(ctx, |orders| {
                // SAFETY: the caller vouches for the source, until a quiet if the call does not block.
                unsafe { orders.put(pe, Buffer::bytes(there as _, len), &Buffer::bytes(from.cast_mut(), len)) }?;
                if blocks { orders.finish(pe) } else { Ok(()) }
            }),
        }
    }

    unsafe fn get(&self, ctx: Ctx, to: *mut u8, source: *const u8, len: usize, pe: u32, blocks: bool) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        require_pointer("destination", to)?;
        call::count_access(pe, len);
        match self.locate_source(source, len, pe)? {
            // SAFETY: the range is symmetric memory, and the caller vouches for the destination.
            Location::Direct(there) => unsafe { copy(to, there, len) },
            Location::Far(there) => self.order(ctx, |orders| {
                // SAFETY: the caller vouches for the destination, until a quiet if the call does not block.
                unsafe { orders.get(pe, Buffer::bytes(there as _, len), &Buffer::bytes(to, len)) };
                if blocks { orders.finish(pe) } else { Ok(()) }
            })?,
        }
        Ok(())
    }
}
