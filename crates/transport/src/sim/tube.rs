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

#[cfg(test)]
mod tests {
    use super::super::wire::{Letter, Notice};
    use super::*;

    fn push(tube: Tube<'_>, record: impl Record, len: usize) -> bool {
        // SAFETY: the tube gives room for the payload.
        tube.push(1.5, record, len, |room| unsafe { room.write_bytes(7, len) })
    }

    #[test]
    fn a_full_tube_refuses_until_it_is_empty_and_then_starts_again() {
        let (marks, mut memory) = (AtomicU64::new(0), vec![0; TUBE_BYTES]);
        let tube = Tube { marks: &marks, start: memory.as_mut_ptr() };
        assert_eq!([0; 3].map(|_| push(tube, Notice::Part, 65_535)), [true, true, false]);
        let mut seen = Vec::new();
        assert!(tube.drain(|time, _: Notice, payload| seen.push((time, payload.to_vec()))));
        assert_eq!(seen, vec![(1.5, vec![7; 65_535]); 2]);
        assert!(push(tube, Notice::Part, 0));
        assert_eq!(marks.load(Acquire), stride::<Notice>(0) as u64);
    }

    #[test]
    fn the_last_tags_are_read_and_the_next_is_refused() {
        fn check<R: Record>(last: R) {
            let (marks, mut memory) = (AtomicU64::new(0), vec![0; TUBE_BYTES]);
            let tube = Tube { marks: &marks, start: memory.as_mut_ptr() };
            assert!(push(tube, last, 0) && tube.drain(|_, _: R, _| {}) && push(tube, last, 0));
            // SAFETY: the record starts the memory, and its tag starts the record.
            unsafe { tube.start.cast::<u32>().write_unaligned(tube.start.cast::<u32>().read_unaligned() + 1) };
            assert!(!tube.drain(|_, _: R, _| panic!("it is garbled")));
        }
        check(Notice::Resume);
        check(Letter::Alarm { token: 1, in_flight: 0 });
    }
}
