//! Records in shared memory, from one writer to one reader. An empty tube starts again at its first byte, so light
//! traffic touches one page.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::wire::Record;

pub(super) const TUBE_BYTES: usize = 160 << 10;

#[repr(C)]
struct Head<R> {
    record: R,
    time: f64,
    len: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Tube<'a> {
    /// How many bytes have been read, in the upper half, and written.
    pub marks: &'a AtomicU64,
    pub start: *mut u8,
}

/// How much room a record takes.
fn stride<R>(len: usize) -> usize {
    size_of::<Head<R>>() + len.next_multiple_of(8)
}

impl Tube<'_> {
    /// Returns false if there is no room.
    pub fn push<R: Record>(self, time: f64, record: R, len: usize, fill: impl FnOnce(*mut u8)) -> bool {
        let mut marks = self.marks.load(Acquire);
        if marks != 0 && (marks >> 32) as u32 == marks as u32 {
            marks = 0;
            self.marks.store(0, Release);
        }
        let Some(end) = self.write(marks as u32 as usize, time, record, len, fill) else { return false };
        self.marks.fetch_add(end as u64 - u64::from(marks as u32), AcqRel);
        true
    }

    /// Writes a record without publishing it, and gives its end.
    pub fn write<R: Record>(
        self,
        at: usize,
        time: f64,
        record: R,
        len: usize,
        fill: impl FnOnce(*mut u8),
    ) -> Option<usize> {
        let end = Some(at + stride::<R>(len)).filter(|&end| end <= TUBE_BYTES)?;
        // SAFETY: the range lies in the tube, beyond all that the reader may look at.
        unsafe {
            self.start.add(at).cast::<Head<R>>().write_unaligned(Head { record, time, len });
            fill(self.start.add(at + size_of::<Head<R>>()));
        }
        Some(end)
    }

    /// Hands over all records. Returns false if one was garbled.
    pub fn drain<R: Record>(self, take: impl FnMut(f64, R, &[u8])) -> bool {
        let marks = self.marks.load(Acquire);
        let (read, written) = ((marks >> 32) as usize, marks as u32 as usize);
        if read >= written {
            return read == written;
        }
        let is_sound = self.read(read, written, take);
        self.marks.fetch_add(((written - read) as u64) << 32, AcqRel);
        is_sound
    }

    pub fn read<R: Record>(self, mut at: usize, end: usize, mut take: impl FnMut(f64, R, &[u8])) -> bool {
        while end <= TUBE_BYTES && at + size_of::<Head<R>>() <= end {
            // SAFETY: each range is checked to lie in the tube, and the tag is checked before the record is read.
            unsafe {
                if self.start.add(at).cast::<u32>().read_unaligned() >= R::TAGS {
                    return false;
                }
                let Head { record, time, len } = self.start.add(at).cast::<Head<R>>().read_unaligned();
                if len > TUBE_BYTES || at + stride::<R>(len) > end {
                    return false;
                }
                take(time, record, std::slice::from_raw_parts(self.start.add(at + size_of::<Head<R>>()), len));
                at += stride::<R>(len);
            }
        }
        at == end
    }
}
