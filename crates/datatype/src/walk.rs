//! Visits any range of a layout's packed bytes in order, without recursion.

use smallvec::SmallVec;

use crate::layout::{Layout, Part, Run, Shape};

/// Takes the runs of a walk. The provided methods are there to be replaced by faster loops.
///
/// Every method requires that the memory it names is valid for what the visitor does with it.
pub(crate) trait Visitor {
    unsafe fn run(&mut self, address: *mut u8, len: usize);

    /// `count` runs of `block` bytes, `stride` apart.
    unsafe fn strided(&mut self, first: *mut u8, stride: isize, block: usize, count: usize) {
        for index in 0..count {
            // SAFETY: the caller vouches for every run.
            unsafe { self.run(step(first, index, stride), block) };
        }
    }

    /// A run of `block` bytes at each offset.
    unsafe fn blocks(&mut self, base: *mut u8, offsets: &[isize], block: usize) {
        for &offset in offsets {
            // SAFETY: the caller vouches for every run.
            unsafe { self.run(base.wrapping_offset(offset), block) };
        }
    }

    /// Handles `count` whole copies of `layout`, which has `runs` flat runs, or declines by returning false.
    unsafe fn records(
        &mut self,
        _first: *mut u8,
        _stride: isize,
        _layout: &Layout,
        _runs: usize,
        _count: usize,
    ) -> bool {
        false
    }
}

impl<F: FnMut(*mut u8, usize)> Visitor for F {
    unsafe fn run(&mut self, address: *mut u8, len: usize) {
        self(address, len);
    }
}

#[inline(always)]
pub(crate) fn step(first: *mut u8, index: usize, stride: isize) -> *mut u8 {
    first.wrapping_offset(stride.wrapping_mul(index as isize))
}

/// The packed bytes `from..to` of something that starts at `base`.
#[derive(Clone, Copy)]
struct Range {
    base: *mut u8,
    from: usize,
    to: usize,
}

enum Task<'a> {
    /// Copies of a layout, a stride apart.
    Copies(&'a Layout, isize, Range),
    /// The parts of a layout, from the one that holds the range's start.
    Parts(&'a [Part], Range),
}

/// Visits the packed bytes `from..from + len` of an array of `layout` whose first byte is at `base`.
///
/// # Safety
/// Those bytes must be valid for what `visitor` does with them.
pub(crate) unsafe fn walk(
    layout: &Layout,
    stride: isize,
    base: *mut u8,
    from: usize,
    len: usize,
    visitor: &mut impl Visitor,
) {
    if len == 0 {
        return;
    }
    let mut later = SmallVec::<[Task; 8]>::new();
    let mut next = Some(Task::Copies(layout, stride, Range { base, from, to: from + len }));
    while let Some(task) = next.take().or_else(|| later.pop()) {
        let (layout, range) = match task {
            Task::Copies(layout, stride, mut range) => {
                let size = layout.size;
                let (index, from) =
                    if range.from < size { (0, range.from) } else { (range.from / size, range.from % size) };
                let (base, left) = (step(range.base, index, stride), range.to - range.from);
                // SAFETY: the copies lie within the caller's range.
                if from == 0 && left > size && unsafe { visit_copies(layout, base, stride, left / size, visitor) } {
                    range.from += left - left % size;
                    next = (range.from < range.to).then_some(Task::Copies(layout, stride, range));
                    continue;
                }
                let to = size.min(from + left);
                if to - from < left {
                    later.push(Task::Copies(
                        layout,
                        stride,
                        Range { base: step(base, 1, stride), from: 0, to: left - (to - from) },
                    ));
                }
                (layout, Range { base, from, to })
            }
            Task::Parts(parts, range) => {
                let (part, start) = (&parts[0], parts[0].end - parts[0].layout.size);
                if part.end < range.to {
                    later.push(Task::Parts(&parts[1..], Range { from: part.end, ..range }));
                }
                let base = range.base.wrapping_offset(part.offset);
                (&*part.layout, Range { base, from: range.from - start, to: range.to.min(part.end) - start })
            }
        };
        // SAFETY: `range` lies within the caller's.
        next = unsafe { visit_one(layout, range, visitor) };
    }
}

/// Visits whole copies of a flat layout in bulk. Returns false if they must be visited one at a time.
#[inline]
unsafe fn visit_copies(
    layout: &Layout,
    first: *mut u8,
    stride: isize,
    count: usize,
    visitor: &mut impl Visitor,
) -> bool {
    let Some(runs) = layout.flat_runs() else { return false };
    // SAFETY: the caller vouches for all the copies.
    unsafe {
        if runs == 1 {
            visitor.strided(first, stride, layout.size, count);
        } else if !visitor.records(first, stride, layout, runs, count) {
            for base in (0..count).map(|index| step(first, index, stride)) {
                match &layout.shape {
                    Shape::Strided { stride, child } => visitor.strided(base, *stride, child.size, runs),
                    _ => _ = visit_one(layout, Range { base, from: 0, to: layout.size }, visitor),
                }
            }
        }
    }
    true
}

/// Visits a range within one copy of `layout`, or returns the task that does.
#[inline]
unsafe fn visit_one<'a>(layout: &'a Layout, range: Range, visitor: &mut impl Visitor) -> Option<Task<'a>> {
    // SAFETY: the caller vouches for the range.
    unsafe {
        match &layout.shape {
            Shape::Run => visitor.run(range.base.wrapping_add(range.from), range.to - range.from),
            Shape::Blocks { block, offsets } => visit_blocks(offsets, *block, range, visitor),
            Shape::Runs(runs) => visit_runs(runs, range, visitor),
            Shape::Strided { stride, child } => return Some(Task::Copies(child, *stride, range)),
            Shape::Parts(parts) => {
                return Some(Task::Parts(&parts[parts.partition_point(|part| part.end <= range.from)..], range));
            }
        }
    }
    None
}

unsafe fn visit_blocks(offsets: &[isize], block: usize, Range { base, from, to }: Range, visitor: &mut impl Visitor) {
    let (mut first, skip) = (from / block, from % block);
    let (last, tail) = (to / block, to % block);
    // SAFETY: the caller vouches for the range, which the three pieces make up.
    unsafe {
        if skip > 0 {
            visitor.run(base.wrapping_offset(offsets[first]).wrapping_add(skip), (block - skip).min(to - from));
            first += 1;
        }
        if first <= last {
            visitor.blocks(base, &offsets[first..last], block);
            if tail > 0 {
                visitor.run(base.wrapping_offset(offsets[last]), tail);
            }
        }
    }
}

unsafe fn visit_runs(runs: &[Run], Range { base, mut from, to }: Range, visitor: &mut impl Visitor) {
    let first = if from == 0 { 0 } else { runs.partition_point(|run| run.end <= from) };
    let mut skip = from - first.checked_sub(1).map_or(0, |previous| runs[previous].end);
    for run in &runs[first..] {
        // SAFETY: the caller vouches for the range, which this piece is cut to.
        unsafe { visitor.run(base.wrapping_offset(run.offset).wrapping_add(skip), run.end.min(to) - from) };
        if run.end >= to {
            break;
        }
        (from, skip) = (run.end, 0);
    }
}
