//! Where a type's bytes lie, as nested strides with adjacent runs merged.
//!
//! Offsets count from a layout's first packed byte. They wrap, as addresses do; `Bounds` has ruled out overflow.

use std::mem;
use std::rc::Rc;

/// A nested layout of at most this many runs is copied into its parent, where one tight loop handles it.
const INLINE_RUNS: usize = 8;

pub(crate) struct Layout {
    /// Packed bytes.
    pub size: usize,
    pub shape: Shape,
}

pub(crate) enum Shape {
    /// One run of bytes.
    Run,
    /// Copies of `child` at equal distances.
    Strided { stride: isize, child: Rc<Layout> },
    /// Runs of `block` bytes each.
    Blocks { block: usize, offsets: Box<[isize]> },
    /// Runs of differing lengths.
    Runs(Box<[Run]>),
    /// Anything else.
    Parts(Box<[Part]>),
}

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub offset: isize,
    /// The packed position after this run.
    pub end: usize,
}

pub(crate) struct Part {
    pub offset: isize,
    /// The packed position after this part.
    pub end: usize,
    pub layout: Rc<Layout>,
}

impl Layout {
    pub fn run(size: usize) -> Rc<Layout> {
        Rc::new(Layout { size, shape: Shape::Run })
    }

    /// `count` copies of `child`, `stride` apart. Their total size must not overflow.
    pub fn repeat(child: &Rc<Layout>, count: usize, stride: isize) -> Rc<Layout> {
        let size = child.size * count;
        let shape = match &child.shape {
            _ if count == 1 => return child.clone(),
            _ if size == 0 => Shape::Run,
            Shape::Run if stride == child.size as isize => Shape::Run,
            Shape::Strided { stride: inner, child: item }
                if inner.checked_mul((child.size / item.size) as isize) == Some(stride) =>
            {
                Shape::Strided { stride: *inner, child: item.clone() }
            }
            _ => Shape::Strided { stride, child: child.clone() },
        };
        Rc::new(Layout { size, shape })
    }

    #[inline]
    pub fn is_run(&self) -> bool {
        matches!(self.shape, Shape::Run)
    }

    /// How many runs there are, if the layout is a plain list or a stride of them.
    #[inline]
    pub fn flat_runs(&self) -> Option<usize> {
        match &self.shape {
            Shape::Run => Some(1),
            Shape::Strided { child, .. } => child.is_run().then(|| self.size / child.size),
            Shape::Blocks { offsets, .. } => Some(offsets.len()),
            Shape::Runs(runs) => Some(runs.len()),
            Shape::Parts(_) => None,
        }
    }

    /// The offset and length of run `index`, which is below `flat_runs()`.
    #[inline]
    pub fn flat_run(&self, index: usize) -> (isize, usize) {
        match &self.shape {
            Shape::Strided { stride, child } => (stride.wrapping_mul(index as isize), child.size),
            Shape::Blocks { block, offsets } => (offsets[index], *block),
            Shape::Runs(runs) => {
                let start = index.checked_sub(1).map_or(0, |previous| runs[previous].end);
                (runs[index].offset, runs[index].end - start)
            }
            Shape::Run | Shape::Parts(_) => (0, self.size),
        }
    }

    fn release_children(&mut self, orphans: &mut Vec<Layout>) {
        match mem::replace(&mut self.shape, Shape::Run) {
            Shape::Strided { child, .. } => orphans.extend(Rc::into_inner(child)),
            Shape::Parts(parts) => orphans.extend(parts.into_iter().filter_map(|part| Rc::into_inner(part.layout))),
            Shape::Run | Shape::Blocks { .. } | Shape::Runs(_) => {}
        }
    }
}

/// Frees with a loop, because recursion would overflow the stack on deep nesting.
impl Drop for Layout {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.release_children(&mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            orphan.release_children(&mut orphans);
        }
    }
}

/// Joins layouts in packing order.
#[derive(Default)]
pub(crate) struct Builder {
    parts: Vec<Part>,
    /// Runs since the last part, each an offset and a length.
    runs: Vec<(isize, usize)>,
}

impl Builder {
    /// Appends `count` copies of `layout`, the first at `offset` and the others `stride` apart.
    pub fn push(&mut self, offset: isize, layout: &Rc<Layout>, count: usize, stride: isize) {
        if count == 0 || layout.size == 0 {
            return;
        }
        match layout.flat_runs() {
            Some(1) if stride == layout.size as isize => self.push_run(offset, count * layout.size),
            Some(runs) if runs * count <= INLINE_RUNS => {
                for copy in 0..count as isize {
                    let first = offset.wrapping_add(stride.wrapping_mul(copy));
                    for (offset, len) in (0..runs).map(|index| layout.flat_run(index)) {
                        self.push_run(first.wrapping_add(offset), len);
                    }
                }
            }
            _ => {
                self.close_runs();
                self.push_part(offset, Layout::repeat(layout, count, stride));
            }
        }
    }

    /// The offset of the first packed byte, and the layout from there.
    pub fn finish(mut self) -> (isize, Rc<Layout>) {
        self.close_runs();
        let Some(&Part { end: size, .. }) = self.parts.last() else { return (0, Layout::run(0)) };
        let (origin, first) = (self.parts[0].offset, self.parts[0].layout.clone());
        if self.parts.iter().all(|part| Rc::ptr_eq(&part.layout, &first))
            && let Some(stride) = common_stride(&self.parts, |part| part.offset)
        {
            return (origin, Layout::repeat(&first, self.parts.len(), stride));
        }
        for part in &mut self.parts {
            part.offset = part.offset.wrapping_sub(origin);
        }
        (origin, Rc::new(Layout { size, shape: Shape::Parts(self.parts.into()) }))
    }

    fn push_run(&mut self, offset: isize, len: usize) {
        match self.runs.last_mut() {
            Some((start, last)) if start.wrapping_add_unsigned(*last) == offset => *last += len,
            _ => self.runs.push((offset, len)),
        }
    }

    fn push_part(&mut self, offset: isize, layout: Rc<Layout>) {
        let end = self.parts.last().map_or(0, |part| part.end) + layout.size;
        self.parts.push(Part { offset, end, layout });
    }

    /// Turns the pending runs into one part of the simplest shape that describes them.
    fn close_runs(&mut self) {
        let runs = mem::take(&mut self.runs);
        let Some(&(origin, block)) = runs.first() else { return };
        let offsets = runs.iter().map(|(offset, _)| offset.wrapping_sub(origin));
        let layout = if runs.iter().any(|&(_, len)| len != block) {
            let mut end = 0;
            let listed = offsets.zip(&runs).map(|(offset, (_, len))| {
                end += len;
                Run { offset, end }
            });
            let shape = Shape::Runs(listed.collect());
            Rc::new(Layout { size: end, shape })
        } else if let Some(stride) = common_stride(&runs, |run| run.0) {
            Layout::repeat(&Layout::run(block), runs.len(), stride)
        } else {
            Rc::new(Layout { size: block * runs.len(), shape: Shape::Blocks { block, offsets: offsets.collect() } })
        };
        self.push_part(origin, layout);
    }
}

/// The distance between neighbours, if it is the same throughout.
fn common_stride<T>(items: &[T], offset: impl Fn(&T) -> isize) -> Option<isize> {
    let mut distances = items.windows(2).map(|pair| offset(&pair[1]).wrapping_sub(offset(&pair[0])));
    let first = distances.next().unwrap_or(0);
    distances.all(|distance| distance == first).then_some(first)
}
