//! Copies of some pages on x86-64, where the best way between cores with different last-level caches depends on the
//! processor, and the C library's choice is made for one core.

use std::arch::asm;
use std::arch::x86_64::{__cpuid, __m256i};
use std::mem::MaybeUninit;
use std::ptr::copy_nonoverlapping;
use std::sync::LazyLock;

pub const LEAST: usize = 2 << 10;
pub const MOST: usize = 512 << 10;
const ZEN_5_FAMILY: u32 = 0x1a;

type Routine = unsafe fn(*const u8, *mut u8, usize);

/// On Zen 3, `rep movsb` takes two to three times as long as a loop. On Zen 5 it takes a third as long.
static ROUTINE: LazyLock<Routine> = LazyLock::new(|| {
    // Only AMD has SSE4a.
    if !is_x86_feature_detected!("sse4a") || !is_x86_feature_detected!("avx2") {
        return copy_nonoverlapping;
    }
    let signature = __cpuid(1).eax;
    if (signature >> 8 & 0xf) + (signature >> 20 & 0xff) < ZEN_5_FAMILY { copy_lines } else { copy_string }
});

/// # Safety
/// As for `copy_nonoverlapping`, with at least `LEAST` bytes.
#[inline(never)]
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller vouches for both sides, and the routine was chosen for this processor.
    unsafe { ROUTINE(from, to, len) }
}

unsafe fn copy_string(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller vouches for both sides, and the direction flag is clear in Rust code.
    unsafe {
        asm!("rep movsb", inout("rsi") from => _, inout("rdi") to => _, inout("rcx") len => _, options(nostack, preserves_flags));
    }
}

/// Copies at least one cache line's worth, with aligned stores except at the ends.
#[target_feature(enable = "avx2")]
unsafe fn copy_lines(from: *const u8, to: *mut u8, len: usize) {
    const LINE: usize = 64;
    // SAFETY: every line lies within the `len` bytes that the caller vouches for. The stores are aligned, and volatile
    // so that the compiler does not turn the loop into a call of the C library.
    unsafe {
        copy_nonoverlapping(from, to, LINE);
        let mut at = to.addr().wrapping_neg() % LINE;
        while at + LINE <= len {
            let [low, high] = from.add(at).cast::<[MaybeUninit<__m256i>; 2]>().read_unaligned();
            let line = to.add(at).cast::<MaybeUninit<__m256i>>();
            line.write_volatile(low);
            line.add(1).write_volatile(high);
            at += LINE;
        }
        copy_nonoverlapping(from.add(len - LINE), to.add(len - LINE), LINE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_routine_copies_exactly_at_any_alignment() {
        let source: Vec<u8> = (0..5000).map(|index| (index % 251 + 1) as u8).collect();
        let looped = is_x86_feature_detected!("avx2").then_some(copy_lines as Routine);
        for routine in [copy as Routine, copy_string].into_iter().chain(looped) {
            for (start, len) in (0..70).flat_map(|start| [LEAST, LEAST + 1, 4096 + start].map(|len| (start, len))) {
                let mut target = vec![0; source.len()];
                // SAFETY: both ranges are within their vectors.
                unsafe { routine(source[3..].as_ptr(), target[start..].as_mut_ptr(), len) };
                assert_eq!(target[start..start + len], source[3..3 + len]);
                assert!(target[..start].iter().chain(&target[start + len..]).all(|&byte| byte == 0));
            }
        }
    }
}
