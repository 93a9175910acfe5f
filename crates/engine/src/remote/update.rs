//! Combining operands with values in memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use tutti_datatype::{Basic, Buffer, Datatype, Kernel, Operation, kernel};

use super::Region;
use super::record::{Record, Series, Verb};

/// A predefined operation on a predefined type.
#[derive(Clone, Copy)]
pub struct Update {
    operation: Operation,
    basic: Basic,
    /// Replacing and keeping need none.
    kernel: Option<Kernel>,
}

impl Update {
    /// `None` if the operation does not apply to the type.
    pub fn new(operation: Operation, basic: Basic) -> Option<Self> {
        let kernel = if operation.is_commutative() { Some(kernel(operation, basic)?) } else { None };
        Some(Self { operation, basic, kernel })
    }

    pub fn operation(self) -> Operation {
        self.operation
    }

    pub fn basic(self) -> Basic {
        self.basic
    }

    /// Updates `len` packed bytes at `values`.
    ///
    /// # Safety
    /// Both ranges must be valid.
    #[inline]
    pub unsafe fn apply(self, operands: *const u8, values: *mut u8, len: usize) {
        let basic = self.basic;
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            match self.kernel {
                None if self.operation == Operation::NoOp => {}
                None => values.copy_from(operands, len),
                Some(kernel) if basic.size() == basic.extent() => kernel(values, operands, values, len / basic.size()),
                Some(kernel) => combine_padded(kernel, basic, operands, values, len),
            }
        }
    }

    pub(super) fn encode(self) -> [u8; 2] {
        [self.operation as u8, self.basic as u8]
    }

    pub(super) fn decode([operation, basic]: [u8; 2]) -> Option<Self> {
        Self::new(Operation::ALL.into_iter().find(|&known| known as u8 == operation)?, Basic::from_code(basic)?)
    }
}

/// Carries out an update, fetch or swap, and leaves the old values at `before`.
///
/// # Safety
/// The series must be valid, and `before` must have room for them.
pub(super) unsafe fn carry_out(
    update: Update,
    region: &dyn Region,
    record: Record<'_>,
    before: Option<*mut u8>,
    scratch: &mut Vec<u8>,
) {
    let (total, data, width) = (record.head.len, record.data, update.basic.size());
    // Changes the packed values `offset..offset + len`, and says whether it has.
    let change = |values: *mut u8, offset: usize, len: usize| {
        // SAFETY: `values` holds `len` bytes, and the caller vouches for `before`.
        unsafe {
            before.inspect(|before| before.add(offset).copy_from_nonoverlapping(values, len));
            let operands = match record.head.verb {
                Verb::Swap => data.strip_prefix(std::slice::from_raw_parts(values, len)),
                _ => data.get(offset..),
            };
            let operands = operands.map_or(&[][..], |operands| &operands[..len.min(operands.len())]);
            update.apply(operands.as_ptr(), values, operands.len());
            !operands.is_empty()
        }
    };
    let runs = || record.series().flat_map(Series::runs);
    let is_words = |(address, len): (usize, usize)| (address | len).is_multiple_of(width);
    let latch = region.latch();
    if latch.is_none() && matches!(width, 1 | 2 | 4 | 8) && runs().all(is_words) {
        let words = runs().flat_map(|(address, len)| (address..address + len).step_by(width));
        for (index, address) in words.enumerate() {
            // SAFETY: the word is aligned, and the caller vouches for it.
            unsafe { change_word(address as *mut u8, width, |word| change(word, index * width, width)) };
        }
        return;
    }
    latch.inspect(|latch| latch.acquire());
    if let Some(address) = record.only_run() {
        change(address as *mut u8, 0, total);
    } else {
        scratch.reserve(total);
        // SAFETY: the caller vouches for the series, and the scratch holds them.
        unsafe {
            gather(record.series(), scratch.as_mut_ptr());
            if change(scratch.as_mut_ptr(), 0, total) {
                scatter(record.series(), std::slice::from_raw_parts(scratch.as_ptr(), total.min(data.len())));
            }
        }
    }
    latch.inspect(|latch| latch.release());
}

/// Lets `change` work on a copy of the word, until the copy can be swapped in or stays as it is.
unsafe fn change_word(address: *mut u8, width: usize, change: impl Fn(*mut u8) -> bool) {
    macro_rules! through {
        ($atomic:ty) => {
            // SAFETY: the caller vouches for an aligned word of this width.
            _ = unsafe { <$atomic>::from_ptr(address.cast()) }
                .fetch_update(SeqCst, SeqCst, |mut word| change((&raw mut word).cast()).then_some(word))
        };
    }
    match width {
        1 => through!(AtomicU8),
        2 => through!(AtomicU16),
        4 => through!(AtomicU32),
        _ => through!(AtomicU64),
    }
}

/// # Safety
/// The series must be readable, and `to` must have room for them.
pub(super) unsafe fn gather(series: impl Iterator<Item = Series>, mut to: *mut u8) {
    for (address, len) in series.flat_map(Series::runs) {
        // SAFETY: the caller's promise.
        unsafe { Buffer::bytes(address as *mut u8, len).pack(0, to, len) };
        to = to.wrapping_add(len);
    }
}

/// Fills as much of the series as there is data for.
///
/// # Safety
/// The series must be writable.
pub(super) unsafe fn scatter(series: impl Iterator<Item = Series>, mut data: &[u8]) {
    for (address, len) in series.flat_map(Series::runs) {
        let (run, rest) = data.split_at(len.min(data.len()));
        // SAFETY: the caller's promise.
        unsafe { Buffer::bytes(address as *mut u8, len).unpack(0, run.as_ptr(), run.len()) };
        data = rest;
    }
}

/// Kernels want a pair such as `MPI_DOUBLE_INT` laid out as a C struct, but packed data has no padding.
unsafe fn combine_padded(kernel: Kernel, basic: Basic, operands: *const u8, values: *mut u8, len: usize) {
    let (count, pair) = (len / basic.size(), Datatype::basic(basic));
    let (len, mut room) = (count * basic.size(), vec![0u8; 2 * count * basic.extent()]);
    let (given, held) = (room.as_mut_ptr(), room.as_mut_ptr().wrapping_add(count * basic.extent()));
    // SAFETY: the caller vouches for both ranges, and each half of `room` holds `count` pairs.
    unsafe {
        let padded_values = Buffer::new(held, count, &pair);
        Buffer::new(given, count, &pair).unpack(0, operands, len);
        padded_values.unpack(0, values, len);
        kernel(held, given, held, count);
        padded_values.pack(0, values, len);
    }
}
