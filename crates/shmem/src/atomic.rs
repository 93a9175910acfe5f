//! Atomics and signals. They are always the CPU's, so those from the target's node and from others agree.

use tutti_core::error::Result;

use crate::call::{self, Call, bytes_of};
use crate::context::Ctx;
use crate::place::Location;
use crate::rma::copy;
use crate::wait::may_be_polling;
use crate::word::{Amo, Word};
use crate::world::World;

#[inline(always)]
pub unsafe fn update<W: Word>(call: Call, ctx: Ctx, amo: Amo, dest: *mut W, operand: W, pe: i32) {
    if let Some(target) = ctx.shortcut(pe)
        && let Some(there) = target.find_word(dest)
    {
        // SAFETY: it is an aligned word of symmetric memory.
        unsafe { change(there, amo, operand) };
        target.wake();
    } else {
        update_slowly(call, ctx, amo, dest, operand, pe, false);
    }
}

#[inline(always)]
unsafe fn change<W: Word>(word: *mut W, amo: Amo, operand: W) {
    // SAFETY: the caller vouches for the word.
    unsafe { if amo == Amo::Set { W::store(word, operand) } else { _ = W::apply(word, amo, operand) } }
}

#[inline(always)]
pub unsafe fn fetch_update<W: Word>(call: Call, ctx: Ctx, amo: Amo, dest: *mut W, operand: W, pe: i32) -> W {
    if let Some(target) = ctx.shortcut(pe)
        && let Some(there) = target.find_word(dest)
    {
        // SAFETY: it is an aligned word of symmetric memory.
        let old = unsafe { W::apply(there, amo, operand) };
        if amo == Amo::Fetch {
            may_be_polling()
        } else {
            target.wake()
        }
        old
    } else {
        update_slowly(call, ctx, amo, dest, operand, pe, true)
    }
}

#[inline(never)]
fn update_slowly<W: Word>(call: Call, ctx: Ctx, amo: Amo, dest: *mut W, operand: W, pe: i32, fetches: bool) -> W {
    call::run(call, |world| world.update(ctx, amo, dest, operand, ctx.world_pe(pe, dest.cast())?, fetches))
}

#[inline(always)]
pub unsafe fn compare_swap<W: Word>(call: Call, ctx: Ctx, dest: *mut W, expected: W, new: W, pe: i32) -> W {
    if let Some(target) = ctx.shortcut(pe)
        && let Some(there) = target.find_word(dest)
    {
        // SAFETY: it is an aligned word of symmetric memory.
        let old = unsafe { W::compare_swap(there, expected, new) };
        if old == expected {
            target.wake()
        } else {
            may_be_polling()
        }
        old
    } else {
        compare_swap_slowly(call, ctx, dest, expected, new, pe)
    }
}

#[inline(never)]
fn compare_swap_slowly<W: Word>(call: Call, ctx: Ctx, dest: *mut W, expected: W, new: W, pe: i32) -> W {
    call::run(call, |world| world.compare_swap(ctx, dest, expected, new, ctx.world_pe(pe, dest.cast())?))
}

#[inline(never)]
pub unsafe fn put_signal(
    call: Call,
    ctx: Ctx,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    width: usize,
    signal_at: *mut u64,
    signal: u64,
    amo: Amo,
    pe: i32,
) {
    let len = count.saturating_mul(width);
    if let Some(target) = ctx.shortcut(pe).filter(|_| !source.is_null())
        && let (Some(there), Some(word)) = (target.find(dest, len), target.find_word(signal_at))
    {
        // SAFETY: both are symmetric memory, and the caller vouches for the source.
        unsafe {
            copy(there, source, len);
            change(word, amo, signal);
        }
        return target.wake();
    }
    call::run(call, |world| {
        let pe = ctx.world_pe(pe, dest)?;
        let word = world.locate_word("signal", signal_at, pe)?;
        // SAFETY: the caller vouches for the source, and the signal's update waits until that is free.
        unsafe { world.put(ctx, dest, source, bytes_of(count, width)?, pe, false) }?;
        if let Location::Far(_) = word {
            world.order(ctx, |orders| orders.follow_puts(pe))?;
        }
        world.update(ctx, amo, signal_at, signal, pe, false).map(drop)
    })
}

/// The signal's operand must be kept until it has left, which is after the data.
pub use put_signal as put_signal_nbi;

impl World {
    /// Returns the old value if `fetches`.
    #[inline]
    pub fn update<W: Word>(&self, ctx: Ctx, amo: Amo, dest: *mut W, operand: W, pe: u32, fetches: bool) -> Result<W> {
        call::count_access(pe, size_of::<W>());
        match self.locate_word("variable", dest, pe)? {
            Location::Direct(there) => {
                // SAFETY: it is an aligned word of symmetric memory.
                let old = unsafe { W::apply(there.cast(), amo, operand) };
                if amo == Amo::Fetch {
                    may_be_polling()
                } else {
                    self.wake(pe)
                }
                Ok(old)
            }
            Location::Far(there) => self.order(ctx, |orders| orders.update(pe, there, amo, operand, fetches)),
        }
    }

    #[inline]
    pub fn compare_swap<W: Word>(&self, ctx: Ctx, dest: *mut W, expected: W, new: W, pe: u32) -> Result<W> {
        call::count_access(pe, size_of::<W>());
        match self.locate_word("variable", dest, pe)? {
            Location::Direct(there) => {
                // SAFETY: it is an aligned word of symmetric memory.
                let old = unsafe { W::compare_swap(there.cast(), expected, new) };
                if old == expected {
                    self.wake(pe)
                } else {
                    may_be_polling()
                }
                Ok(old)
            }
            Location::Far(there) => self.order(ctx, |orders| orders.compare_swap(pe, there, expected, new)),
        }
    }
}
