//! The symmetric memory of one node's PEs: one memfd, with a part for each, which all of them map whole.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr;
use std::sync::Arc;

use tutti_sys::memory::Mapping;

use crate::globals::{self, Backing, Image, page_size};
use crate::place::Control;
use crate::world::SCRATCH_BYTES;

const MOST_ALIGNMENT: usize = 1 << 30;
const LEAST_ALIGNMENT: usize = 2 << 20;

/// A part is a page of [`Control`], the arena, and the globals.
pub(super) struct Layout {
    pub arena_len: usize,
    /// For each seat, and then the end.
    starts: Vec<usize>,
}

impl Layout {
    pub fn new(heap_len: usize, globals_lens: impl Iterator<Item = usize>) -> Self {
        let (arena_len, mut starts) = (SCRATCH_BYTES + heap_len, vec![0usize]);
        for len in globals_lens {
            let part = page_size() + arena_len + len.next_multiple_of(page_size());
            starts.push(starts[starts.len() - 1].saturating_add(part));
        }
        Self { arena_len, starts }
    }

    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    fn arena(&self, seat: usize) -> usize {
        self.starts[seat] + page_size()
    }

    fn globals(&self, seat: usize) -> usize {
        self.arena(seat) + self.arena_len
    }
}

pub(crate) struct Segment {
    layout: Layout,
    whole: Mapping,
    /// This PE's arena once more, where the heap's start is a multiple of `alignment`.
    pub arena: Range<usize>,
    pub alignment: usize,
}

impl Segment {
    /// Also moves this PE's globals there, if it has neighbours.
    pub(super) fn map(file: OwnedFd, layout: Layout, seat: usize, image: Option<&Image>) -> io::Result<Self> {
        let whole = Mapping::shared(file.as_fd(), layout.len())?;
        // SAFETY: the advice changes no contents. A core dump would otherwise hold all PEs' memory.
        unsafe { libc::madvise(whole.as_ptr().cast(), whole.len(), libc::MADV_DONTDUMP) };
        let file = Arc::new(Backing::new(file)?);
        let alignment = (layout.arena_len - SCRATCH_BYTES).next_power_of_two().clamp(LEAST_ALIGNMENT, MOST_ALIGNMENT);
        let segment = Self { arena: reserve(layout.arena_len, alignment)?, alignment, layout, whole };
        let (arena_at, globals_at) = (segment.layout.arena(seat), segment.layout.globals(seat));
        // SAFETY: the addresses have just been reserved.
        unsafe { file.map_at(&segment.arena, libc::PROT_READ | libc::PROT_WRITE, arena_at) }?;
        globals::note_arena(Some((segment.arena.clone(), file.clone(), arena_at)));
        if let Some(image) = image {
            // SAFETY: the layout has room for them there, and nothing has been written yet.
            unsafe { globals::share(image, &file, globals_at, segment.whole.as_ptr().add(globals_at)) }?;
        }
        Ok(segment)
    }

    /// Where a seat's arena and globals are mapped, and its control, which must not be used once `self` is gone.
    pub(super) fn part(&self, seat: usize) -> (usize, usize, &'static Control) {
        let start = self.whole.as_ptr().addr();
        // SAFETY: the part begins with a page for it, and zeros are a valid value.
        let control = unsafe { &*self.whole.as_ptr().add(self.layout.starts[seat]).cast() };
        (start + self.layout.arena(seat), start + self.layout.globals(seat), control)
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        globals::note_arena(None);
        // SAFETY: the arena is no longer used. The globals keep the file alive, so its pages must be given back.
        unsafe {
            libc::madvise(self.arena.start as _, self.arena.len(), libc::MADV_REMOVE);
            libc::munmap(self.arena.start as _, self.arena.len());
        }
    }
}

fn reserve(len: usize, alignment: usize) -> io::Result<Range<usize>> {
    tutti_sys::fault::step("reserving addresses for the heap")?;
    let (room, flags) = (len + alignment, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    // SAFETY: the kernel picks free addresses, and only those are given back.
    unsafe {
        let low = libc::mmap(ptr::null_mut(), room, libc::PROT_NONE, flags, -1, 0);
        if low == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = (low.addr() + SCRATCH_BYTES).next_multiple_of(alignment) - SCRATCH_BYTES;
        if start > low.addr() {
            libc::munmap(low, start - low.addr());
        }
        libc::munmap((start + len) as _, low.addr() + room - start - len);
        Ok(start..start + len)
    }
}
