//! Put, get and their ordering.

use tutti_shmem::{self as shmem, Amo, Call, Ctx, Strided};

use crate::element::Element;

const SIGNAL_SET: i32 = 1;
const SIGNAL_ADD: i32 = 2;

#[inline(never)]
pub unsafe fn p<T: Element>(dest: *mut T, value: T, pe: i32, ctx: Ctx, call: Call) {
    shmem::put_value(call, ctx, dest.cast(), value.to_word(), pe);
}

#[inline(never)]
pub unsafe fn g<T: Element>(source: *const T, pe: i32, ctx: Ctx, call: Call) -> T {
    T::from_word(shmem::get_value(call, ctx, source.cast(), pe))
}

/// The width is a constant, so that the other arguments fit in registers.
macro_rules! contiguous {
    ($($name:ident),*) => {$(
        #[inline(never)]
        pub unsafe fn $name<const WIDTH: usize>(
            dest: *mut u8, source: *const u8, count: usize, pe: i32, ctx: Ctx, call: Call,
        ) {
            shmem::$name(call, ctx, dest, source, count, WIDTH, pe);
        }
    )*};
}

macro_rules! strided {
    ($($name:ident($($count:ident),*) = $transfer:ident($block:expr, $blocks:expr);)*) => {$(
        #[inline(never)]
        pub unsafe fn $name(
            dest: *mut u8, source: *const u8, dest_stride: isize, source_stride: isize, $($count: usize,)* pe: i32,
            width: usize, ctx: Ctx, call: Call,
        ) {
            let strided = Strided { dest, source, dest_stride, source_stride, block: $block, blocks: $blocks, width };
            shmem::$transfer(call, ctx, strided, pe);
        }
    )*};
}

macro_rules! signalling {
    ($($name:ident),*) => {$(
        #[inline(never)]
        pub unsafe fn $name(
            dest: *mut u8, source: *const u8, count: usize, signal_at: *mut u64, signal: u64, operation: i32, pe: i32,
            width: usize, ctx: Ctx, call: Call,
        ) {
            shmem::$name(call, ctx, dest, source, count, width, signal_at, signal, signal_operation(operation, call), pe);
        }
    )*};
}

contiguous!(put, get, put_nbi, get_nbi);
strided! {
    iput(count) = put_strided(1, count);
    iget(count) = get_strided(1, count);
    ibput(block, blocks) = put_strided(block, blocks);
    ibget(block, blocks) = get_strided(block, blocks);
}
signalling!(put_signal, put_signal_nbi);

fn signal_operation(operation: i32, call: Call) -> Amo {
    match operation {
        SIGNAL_SET => Amo::Set,
        SIGNAL_ADD => Amo::Add,
        _ => shmem::fail(call, &format!("sig_op is {operation}, not SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.")),
    }
}

pub fn fence(ctx: Ctx, call: Call) {
    shmem::fence(call, ctx);
}

pub fn quiet(ctx: Ctx, call: Call) {
    shmem::quiet(call, ctx);
}
