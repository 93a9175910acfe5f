//! The loops that move bytes between a layout and packed memory.

use std::ptr::copy_nonoverlapping;

use crate::layout::Layout;
#[cfg(target_arch = "x86_64")]
use crate::medium;
use crate::walk::{Visitor, step};

/// Records with at most this many runs are copied a column at a time.
const COLUMN_RUNS: usize = 16;
/// Records per pass over the columns: enough to pay for choosing a loop, few enough to stay in the first-level cache.
const COLUMN_HEIGHT: usize = 64;

/// Calls `$loop` with a copy routine for `$len` bytes that has no branch or call if the length is small.
macro_rules! with_copy {
    ($len:expr, |$copy:ident| $loop:expr) => {
        with_copy!(@ $len, $copy, $loop, exactly 1 2 4 8 16 32, between 2 4 8 16 32 64)
    };
    (@ $len:expr, $copy:ident, $loop:expr, exactly $($exact:literal)*, between $($half:literal)*) => {
        match $len {
            $($exact => {
                let $copy = |from: *const u8, to: *mut u8| copy_nonoverlapping(from, to, $exact);
                $loop
            })*
            $(len if len <= 2 * $half => {
                let $copy = |from: *const u8, to: *mut u8| copy_ends::<$half>(from, to, len);
                $loop
            })*
            len => {
                let $copy = |from: *const u8, to: *mut u8| copy_nonoverlapping(from, to, len);
                $loop
            }
        }
    };
}

/// Copies the runs it visits to (`PACK`) or from packed memory, which it advances through.
pub(crate) struct Copier<const PACK: bool> {
    pub packed: *mut u8,
}

impl<const PACK: bool> Copier<PACK> {
    /// The source and the destination, given what belongs to the layout and what to the packed memory.
    #[inline(always)]
    fn direct<T>(spread: T, packed: T) -> (T, T) {
        if PACK { (spread, packed) } else { (packed, spread) }
    }

    #[inline(always)]
    fn advance(&mut self, len: usize) -> *mut u8 {
        let start = self.packed;
        self.packed = start.wrapping_add(len);
        start
    }
}

impl<const PACK: bool> Visitor for Copier<PACK> {
    #[inline(always)]
    unsafe fn run(&mut self, address: *mut u8, len: usize) {
        let (from, to) = Self::direct(address, self.advance(len));
        // SAFETY: the caller vouches for both sides.
        unsafe { copy_run(from, to, len) }
    }

    #[inline]
    unsafe fn strided(&mut self, first: *mut u8, stride: isize, block: usize, count: usize) {
        let packed = self.advance(block * count);
        let (from, to) = Self::direct((first, stride), (packed, block as isize));
        // SAFETY: the caller vouches for both sides.
        unsafe {
            match block {
                #[cfg(target_arch = "x86_64")]
                4 if PACK => gather::<4>(first, stride, packed, count),
                #[cfg(target_arch = "x86_64")]
                8 if PACK => gather::<8>(first, stride, packed, count),
                _ => copy_strided(from, to, block, count),
            }
        }
    }

    unsafe fn blocks(&mut self, base: *mut u8, offsets: &[isize], block: usize) {
        let mut packed = self.advance(block * offsets.len());
        // SAFETY: the caller vouches for both sides.
        unsafe {
            with_copy!(block, |copy| for &offset in offsets {
                let (from, to) = Self::direct(base.wrapping_offset(offset), packed);
                copy(from, to);
                packed = packed.add(block);
            });
        }
    }

    unsafe fn records(&mut self, first: *mut u8, stride: isize, layout: &Layout, runs: usize, count: usize) -> bool {
        if runs > COLUMN_RUNS.min(count) || layout.size > runs * 64 {
            return false;
        }
        for row in (0..count).step_by(COLUMN_HEIGHT) {
            let (top, height) = (step(first, row, stride), COLUMN_HEIGHT.min(count - row));
            let mut packed = self.advance(layout.size * height);
            for (offset, len) in (0..runs).map(|index| layout.flat_run(index)) {
                let (from, to) = Self::direct((top.wrapping_offset(offset), stride), (packed, layout.size as isize));
                // SAFETY: the caller vouches for both sides of every record.
                unsafe { copy_strided(from, to, len, height) };
                packed = packed.wrapping_add(len);
            }
        }
        true
    }
}

/// The same as `copy_nonoverlapping`, but without a call for a few words.
#[inline(always)]
pub(crate) unsafe fn copy_run(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller vouches for both sides, and each arm's length is within the routine's range.
    unsafe {
        match len {
            8..=16 => copy_ends::<8>(from, to, len),
            0 => {}
            17..=32 => copy_ends::<16>(from, to, len),
            4..8 => copy_ends::<4>(from, to, len),
            #[cfg(target_arch = "x86_64")]
            medium::LEAST..=medium::MOST => medium::copy(from, to, len),
            2..4 => copy_ends::<2>(from, to, len),
            1 => copy_nonoverlapping(from, to, 1),
            _ => copy_nonoverlapping(from, to, len),
        }
    }
}

/// Copies `N..=2 * N` bytes as two pieces that may overlap.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: both pieces lie within the `len` bytes that the caller vouches for.
    unsafe {
        copy_nonoverlapping(from, to, N);
        copy_nonoverlapping(from.add(len - N), to.add(len - N), N);
    }
}

/// Copies `count` blocks. Each side is its first address and its stride.
#[inline(never)]
unsafe fn copy_strided(from: (*mut u8, isize), to: (*mut u8, isize), block: usize, count: usize) {
    let ((mut from, from_stride), (mut to, to_stride)) = (from, to);
    // SAFETY: the caller vouches for every block.
    unsafe {
        with_copy!(block, |copy| {
            for _ in 0..count / 4 {
                for index in 0..4 {
                    copy(step(from, index, from_stride), step(to, index, to_stride));
                }
                (from, to) = (step(from, 4, from_stride), step(to, 4, to_stride));
            }
            for index in 0..count % 4 {
                copy(step(from, index, from_stride), step(to, index, to_stride));
            }
        });
    }
}

/// Packs words of 4 or 8 bytes with 16-byte stores, which the compiler does not form by itself. When the destination's
/// cache lines belong to another core, fewer stores in flight mean more lines on their way.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
unsafe fn gather<const WORD: usize>(mut from: *mut u8, stride: isize, mut to: *mut u8, count: usize) {
    use std::arch::x86_64::{
        _mm_loadl_epi64, _mm_loadu_si32, _mm_storeu_si128, _mm_unpacklo_epi32, _mm_unpacklo_epi64,
    };

    let per_line = 64 / WORD;
    // SAFETY: the caller vouches for `count` words on both sides, and every x86-64 has SSE2.
    unsafe {
        for _ in 0..count / per_line {
            let word = |index| step(from, index, stride);
            let eight_bytes = |index| match WORD {
                8 => _mm_loadl_epi64(word(index).cast()),
                _ => _mm_unpacklo_epi32(_mm_loadu_si32(word(2 * index)), _mm_loadu_si32(word(2 * index + 1))),
            };
            for quarter in 0..4 {
                let sixteen_bytes = _mm_unpacklo_epi64(eight_bytes(2 * quarter), eight_bytes(2 * quarter + 1));
                _mm_storeu_si128(to.add(16 * quarter).cast(), sixteen_bytes);
            }
            (from, to) = (word(per_line), to.add(64));
        }
        copy_strided((from, stride), (to, WORD as isize), WORD, count % per_line);
    }
}
