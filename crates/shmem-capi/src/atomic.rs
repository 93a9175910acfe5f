//! Atomics. The nonblocking ones complete before they return.

use tutti_shmem::{self as shmem, Amo, Call, Ctx};

use crate::element::Element;
use crate::required;

macro_rules! operations {
    ($($operation:ident: $update:ident, $fetch:ident, $nonblocking:ident;)*) => {$(
        #[inline(never)]
        pub unsafe fn $update<T: Element>(dest: *mut T, value: T, pe: i32, ctx: Ctx, call: Call) {
            shmem::update(call, ctx, Amo::$operation, dest.cast(), value.to_word(), pe);
        }

        #[inline(never)]
        pub unsafe fn $fetch<T: Element>(dest: *mut T, value: T, pe: i32, ctx: Ctx, call: Call) -> T {
            T::from_word(shmem::fetch_update(call, ctx, Amo::$operation, dest.cast(), value.to_word(), pe))
        }

        #[inline(never)]
        pub unsafe fn $nonblocking<T: Element>(old: *mut T, dest: *mut T, value: T, pe: i32, ctx: Ctx, call: Call) {
            required(old, "fetch", call).write($fetch(dest, value, pe, ctx, call));
        }
    )*};
}

operations! {
    Set: set, swap, swap_nbi;
    Add: add, fetch_add, fetch_add_nbi;
    And: and, fetch_and, fetch_and_nbi;
    Or: or, fetch_or, fetch_or_nbi;
    Xor: xor, fetch_xor, fetch_xor_nbi;
}

#[inline(never)]
pub unsafe fn fetch<T: Element + Default>(source: *const T, pe: i32, ctx: Ctx, call: Call) -> T {
    T::from_word(shmem::fetch_update(call, ctx, Amo::Fetch, source.cast_mut().cast(), T::default().to_word(), pe))
}

#[inline(never)]
pub unsafe fn fetch_nbi<T: Element + Default>(old: *mut T, source: *const T, pe: i32, ctx: Ctx, call: Call) {
    required(old, "fetch", call).write(fetch(source, pe, ctx, call));
}

#[inline(never)]
pub unsafe fn compare_swap<T: Element>(dest: *mut T, expected: T, new: T, pe: i32, ctx: Ctx, call: Call) -> T {
    T::from_word(shmem::compare_swap(call, ctx, dest.cast(), expected.to_word(), new.to_word(), pe))
}

#[inline(never)]
pub unsafe fn compare_swap_nbi<T: Element>(
    old: *mut T,
    dest: *mut T,
    expected: T,
    new: T,
    pe: i32,
    ctx: Ctx,
    call: Call,
) {
    required(old, "fetch", call).write(compare_swap(dest, expected, new, pe, ctx, call));
}

pub unsafe fn inc<T: Element + From<u8>>(dest: *mut T, pe: i32, ctx: Ctx, call: Call) {
    add(dest, 1.into(), pe, ctx, call);
}

pub unsafe fn fetch_inc<T: Element + From<u8>>(dest: *mut T, pe: i32, ctx: Ctx, call: Call) -> T {
    fetch_add(dest, 1.into(), pe, ctx, call)
}

pub unsafe fn fetch_inc_nbi<T: Element + From<u8>>(old: *mut T, dest: *mut T, pe: i32, ctx: Ctx, call: Call) {
    fetch_add_nbi(old, dest, 1.into(), pe, ctx, call);
}
