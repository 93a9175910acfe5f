//! The loops that apply an operation to arrays, and the choice among instruction sets.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use super::Kernel;

/// Bytes that are computed before any is stored. The compiler then vectorises without proving that `out` is apart
/// from the inputs, which it often is not.
const BATCH: usize = 128;

/// An operation on two values of `T`.
pub(super) trait Combine<T> {
    fn apply(left: T, right: T) -> T;
}

/// The fastest variant of `C`'s loop that this processor runs.
#[inline]
pub(super) fn vectorised<T: Copy, C: Combine<T>>() -> Kernel {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq") {
        return avx512::<T, C>;
    } else if is_x86_feature_detected!("avx2") {
        return avx2::<T, C>;
    }
    portable::<T, C>
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512dq")]
unsafe fn avx512<T: Copy, C: Combine<T>>(left: *const u8, right: *const u8, out: *mut u8, count: usize) {
    // SAFETY: the caller keeps `Kernel`'s contract.
    unsafe { portable::<T, C>(left, right, out, count) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn avx2<T: Copy, C: Combine<T>>(left: *const u8, right: *const u8, out: *mut u8, count: usize) {
    // SAFETY: the caller keeps `Kernel`'s contract.
    unsafe { portable::<T, C>(left, right, out, count) }
}

#[inline(always)]
pub(super) unsafe fn portable<T: Copy, C: Combine<T>>(left: *const u8, right: *const u8, out: *mut u8, count: usize) {
    let (left, right, out) = (left.cast::<T>(), right.cast::<T>(), out.cast::<T>());
    let lanes = BATCH / size_of::<T>();
    let mut done = 0;
    // SAFETY: the caller vouches for `count` elements at each pointer, and a batch holds `lanes` of them.
    unsafe {
        while count - done >= lanes {
            let mut batch = MaybeUninit::<[u8; BATCH]>::uninit();
            for lane in 0..lanes {
                let result = C::apply(left.add(done + lane).read_unaligned(), right.add(done + lane).read_unaligned());
                batch.as_mut_ptr().cast::<T>().add(lane).write_unaligned(result);
            }
            ptr::copy_nonoverlapping(batch.as_ptr().cast::<u8>(), out.add(done).cast(), BATCH);
            done += lanes;
            // Or the compiler vectorises across batches, with gathers that are ten times slower.
            compiler_fence(SeqCst);
        }
        for index in done..count {
            out.add(index)
                .write_unaligned(C::apply(left.add(index).read_unaligned(), right.add(index).read_unaligned()));
        }
    }
}

/// Keeps the pair with the greater (`MAX`) or lesser value, and between equals the one with the lesser index.
pub(super) unsafe fn location<V, I, const MAX: bool>(left: *const u8, right: *const u8, out: *mut u8, count: usize)
where
    V: Copy + PartialOrd,
    I: Copy + PartialOrd,
{
    let half = size_of::<V>().max(size_of::<I>());
    for at in (0..count).map(|pair| 2 * half * pair) {
        // SAFETY: the caller vouches for both members of `count` pairs at each pointer.
        unsafe {
            let read = |from: *const u8| {
                (from.add(at).cast::<V>().read_unaligned(), from.add(at + half).cast::<I>().read_unaligned())
            };
            let (a, b) = (read(left), read(right));
            let beats = if MAX { a.0 > b.0 } else { a.0 < b.0 };
            let (value, index) = if beats || (a.0 == b.0 && a.1 < b.1) { a } else { b };
            out.add(at).cast::<V>().write_unaligned(value);
            out.add(at + half).cast::<I>().write_unaligned(index);
        }
    }
}

/// Copies the right (`RIGHT`) or left operand's elements of `SIZE` bytes.
pub(super) unsafe fn select<const SIZE: usize, const RIGHT: bool>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    count: usize,
) {
    // SAFETY: the caller vouches for `count` elements at each pointer.
    unsafe { ptr::copy(if RIGHT { right } else { left }, out, SIZE * count) }
}

/// As `select`, for padded pairs of a value of `VALUE` bytes and an int.
pub(super) unsafe fn select_pairs<const VALUE: usize, const RIGHT: bool>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    count: usize,
) {
    let (from, half) = (if RIGHT { right } else { left }, VALUE.max(size_of::<i32>()));
    for at in (0..count).map(|pair| 2 * half * pair) {
        // SAFETY: the caller vouches for both members of `count` pairs at each pointer.
        unsafe {
            ptr::copy(from.add(at), out.add(at), VALUE);
            ptr::copy(from.add(at + half), out.add(at + half), size_of::<i32>());
        }
    }
}
