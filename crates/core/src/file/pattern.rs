//! Where one rank's bytes lie in an aggregator's block, in a form that is short for regular accesses.

use std::ops::Range;

use tutti_datatype::{Basic, Block, Buffer, Datatype};
use tutti_sys::file::Extent;

const BITS: usize = u64::BITS as usize;

/// Ascending runs of bytes.
#[derive(Default)]
pub(super) struct Pattern(Vec<Series>);

/// `count` runs of `len` bytes, `stride` apart. A block is small enough for 32 bits.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Series {
    offset: u32,
    len: u32,
    stride: u32,
    count: u32,
}

/// Which bytes of a block some rank writes: one bit for each.
#[derive(Default)]
pub(super) struct Coverage(Vec<u64>);

impl Pattern {
    /// Of extents in the block at `origin`.
    pub fn of(extents: &[Extent], origin: usize) -> Self {
        let mut all: Vec<Series> = Vec::new();
        for extent in extents {
            let (offset, len) = ((extent.offset - origin) as u32, extent.len as u32);
            match all.last_mut() {
                Some(last) if last.len == len && last.count == 1 => {
                    (last.stride, last.count) = (offset - last.offset, 2)
                }
                Some(last) if last.len == len && last.offset + last.count * last.stride == offset => last.count += 1,
                _ => all.push(Series { offset, len, stride: len, count: 1 }),
            }
        }
        Self(all)
    }

    /// One to receive into. It has no runs until then.
    pub fn blank(series: usize) -> Self {
        Self(vec![Series::default(); series])
    }

    pub fn series(&self) -> usize {
        self.0.len()
    }

    /// # Safety
    /// The pattern outlives the buffer's use.
    pub unsafe fn as_message(&mut self) -> Buffer {
        // SAFETY: the caller's promise, and a series is plain integers.
        unsafe { Buffer::bytes(self.0.as_mut_ptr().cast(), size_of_val(&*self.0)) }
    }

    /// Its bytes in the block at `block`, so that a transfer needs no further copy.
    ///
    /// # Safety
    /// The block stays valid while the buffer is used.
    pub unsafe fn within(&self, block: *mut u8) -> Buffer {
        const FITS: &str = "a block is far smaller than the address space";
        let byte = Datatype::basic(Basic::Byte);
        let strided = |it: &Series| Datatype::hvector(it.count as usize, it.len as usize, it.stride as isize, &byte);
        let types: Vec<_> = self.0.iter().map(|it| (it.count != 1).then(|| strided(it).expect(FITS))).collect();
        let blocks = self.0.iter().zip(&types).map(|(series, strided)| {
            let (len, datatype) = strided.as_ref().map_or((series.len as usize, &byte), |strided| (1, strided));
            Block { len, displacement: series.offset as isize, datatype }
        });
        // SAFETY: the caller's promise.
        unsafe { Buffer::new(block, 1, &Datatype::structure(blocks).expect(FITS)) }
    }

    /// From its first byte to just past its last.
    pub fn bounds(&self) -> Option<Range<usize>> {
        let (first, last) = (self.0.first()?, self.0.last()?);
        Some(first.offset as usize..(last.offset + last.count.checked_sub(1)? * last.stride + last.len) as usize)
    }

    pub fn bytes_before(&self, offset: usize) -> usize {
        self.runs().map(|run| run.end.min(offset).saturating_sub(run.start)).sum()
    }

    fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().flat_map(|&Series { offset, len, stride, count }| {
            (0..count)
                .map(move |index| (offset + index * stride) as usize)
                .map(move |start| start..start + len as usize)
        })
    }
}

impl Coverage {
    /// Replaces `extents` by what the patterns cover of the block of `len` bytes at `origin`.
    pub fn list<'a>(
        &mut self,
        patterns: impl Iterator<Item = &'a Pattern>,
        Extent { offset: origin, len }: Extent,
        extents: &mut Vec<Extent>,
    ) {
        self.0.clear();
        self.0.resize(len / BITS + 1, 0);
        patterns.flat_map(Pattern::runs).for_each(|run| self.mark(run));
        extents.clear();
        let mut end = 0;
        while let Some(start) = self.next(end, true) {
            end = self.next(start, false).expect("the last bit lies past the block");
            extents.push(Extent { offset: origin + start, len: end - start });
        }
    }

    fn mark(&mut self, Range { start, end }: Range<usize>) {
        let (first, last) = (start / BITS, end / BITS);
        let (head, tail) = (u64::MAX << (start % BITS), !(u64::MAX << (end % BITS)));
        if first == last {
            self.0[first] |= head & tail;
        } else {
            self.0[first] |= head;
            self.0[first + 1..last].fill(u64::MAX);
            self.0[last] |= tail;
        }
    }

    fn next(&self, from: usize, is_covered: bool) -> Option<usize> {
        let flip = if is_covered { 0 } else { u64::MAX };
        let (mut index, mut word) = (from / BITS, (self.0[from / BITS] ^ flip) & u64::MAX << (from % BITS));
        while word == 0 {
            index += 1;
            word = self.0.get(index)? ^ flip;
        }
        Some(index * BITS + word.trailing_zeros() as usize)
    }
}
