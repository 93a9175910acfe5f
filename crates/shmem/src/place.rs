//! Where each PE's symmetric memory is, and the way from an own address to another PE's copy.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, compiler_fence};

use tutti_core::error::{Error, Result};

use crate::call::invalid;
use crate::world::World;

/// What a PE tells those that write to its memory. It rarely changes, so they find it in their caches.
#[repr(C)]
pub(crate) struct Control {
    /// How many of its threads wait in the engine, where they may fall asleep.
    pub watchers: AtomicU32,
    /// Whether `shmem_ptr` has given out an address here, through which stores come without a ring.
    pub is_pointed_at: AtomicBool,
}

/// One of a PE's two symmetric areas.
#[derive(Clone, Copy, Default)]
pub(crate) struct Area {
    /// In that PE's own address space.
    pub start: usize,
    pub len: usize,
    /// In this one's, if the PE is direct.
    pub mapped: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// The scratch memory, and the heap after it.
    pub arena: Area,
    pub globals: Area,
    pub control: Option<&'static Control>,
}

/// A PE's copy of some bytes.
#[derive(Clone, Copy)]
pub(crate) enum Location {
    Direct(*mut u8),
    /// An address in its address space.
    Far(usize),
}

/// Own addresses whose copies can be reached directly. It is empty for a PE that is not direct.
#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    len: usize,
    mapped: usize,
}

/// All that a direct access needs, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Target {
    spans: [Span; 2],
    control: &'static Control,
    pub pe: u32,
}

impl Target {
    pub fn new(world: &World, pe: u32) -> Self {
        static UNWATCHED: Control = Control { watchers: AtomicU32::new(0), is_pointed_at: AtomicBool::new(false) };
        let (own, place) = (world.place(world.me), world.place(pe));
        let span = |own: Area, most: usize, theirs: Area| {
            let len = theirs.len.min(most);
            theirs.mapped.map_or_else(Span::default, |mapped| Span { start: own.start, len, mapped })
        };
        // Large code models give a program further segments, which `locate` serves.
        let first_segment = world.image.variables.first().map_or(0, |segment| segment.end - own.globals.start);
        let spans = [span(own.arena, own.arena.len, place.arena), span(own.globals, first_segment, place.globals)];
        Self { spans, control: place.control.unwrap_or(&UNWATCHED), pe }
    }

    #[inline(always)]
    pub fn find<T>(&self, address: *const T, len: usize) -> Option<*mut T> {
        let within = |span: &Span| {
            let offset = address.addr().wrapping_sub(span.start);
            (offset < span.len && len <= span.len - offset).then(|| (span.mapped + offset) as *mut T)
        };
        within(&self.spans[0]).or_else(|| within(&self.spans[1]))
    }

    #[inline(always)]
    pub fn find_word<T>(&self, address: *const T) -> Option<*mut T> {
        if address.is_aligned() { self.find(address, size_of::<T>()) } else { None }
    }

    /// Follows each store. It needs no fence, since a thread runs one on all others before it sleeps.
    #[inline(always)]
    pub fn wake(&self) {
        if self.control.is_watched() {
            ring(self.pe);
        }
    }
}

impl Control {
    #[inline(always)]
    fn is_watched(&self) -> bool {
        compiler_fence(SeqCst);
        self.watchers.load(Relaxed) != 0
    }
}

#[cold]
#[inline(never)]
fn ring(pe: u32) {
    World::current().and_then(|world| world.doorbells[pe as usize].as_ref()).inspect(|doorbell| doorbell.ring());
}

impl World {
    #[inline(always)]
    pub fn place(&self, pe: u32) -> &Place {
        &self.places[pe as usize]
    }

    #[inline(always)]
    pub fn is_direct(&self, pe: u32) -> bool {
        self.place(pe).control.is_some()
    }

    /// The PE's copy, if the PE is direct and the bytes are symmetric.
    #[inline]
    pub fn direct(&self, address: *const u8, len: usize, pe: u32) -> Option<*mut u8> {
        match self.find(address, len, pe)? {
            Location::Direct(copy) => Some(copy),
            Location::Far(_) => None,
        }
    }

    /// [`SCRATCH_BYTES`](crate::world::SCRATCH_BYTES) of a direct PE, for collectives. They start as zeros.
    #[inline(always)]
    pub fn scratch(&self, pe: u32) -> Option<*mut u8> {
        self.place(pe).arena.mapped.map(|start| start as *mut u8)
    }

    /// Follows a store that a direct PE may be waiting for.
    #[inline(always)]
    pub fn wake(&self, pe: u32) {
        if self.place(pe).control.is_some_and(Control::is_watched) {
            ring(pe);
        }
    }

    #[inline]
    pub fn check_symmetric(&self, what: &str, address: *const u8, len: usize) -> Result<()> {
        if len == 0 { Ok(()) } else { self.locate(what, address, len, self.me).map(drop) }
    }

    #[inline]
    pub fn locate(&self, what: &str, address: *const u8, len: usize, pe: u32) -> Result<Location> {
        self.find(address, len, pe).ok_or_else(|| self.not_symmetric(what, address, len, pe))
    }

    /// The same for reading. Constants of the program are equal on all PEs, so the own copy serves.
    pub fn locate_source(&self, address: *const u8, len: usize, pe: u32) -> Result<Location> {
        let constant = || self.is_constant(address, len).then(|| Location::Direct(address.cast_mut()));
        self.find(address, len, pe).or_else(constant).ok_or_else(|| self.not_symmetric("source", address, len, pe))
    }

    #[inline]
    pub fn locate_word<T>(&self, what: &str, address: *const T, pe: u32) -> Result<Location> {
        let location = self.locate(what, address.cast(), size_of::<T>(), pe)?;
        if address.is_aligned() { Ok(location) } else { Err(misaligned(what, address.addr(), size_of::<T>())) }
    }

    pub fn is_constant(&self, address: *const u8, len: usize) -> bool {
        self.runs_one_program && self.image.has_constant(address.addr(), len)
    }

    #[inline]
    pub fn find(&self, address: *const u8, len: usize, pe: u32) -> Option<Location> {
        let (address, own, place) = (address.addr(), self.place(self.me), self.place(pe));
        let (offset, area) = match address.wrapping_sub(own.arena.start) {
            offset if offset < own.arena.len => (offset, place.arena),
            _ if self.image.has_variable(address, len) => (address - own.globals.start, place.globals),
            _ => return None,
        };
        let location =
            area.mapped.map_or(Location::Far(area.start + offset), |at| Location::Direct((at + offset) as _));
        (len <= area.len.checked_sub(offset)?).then_some(location)
    }

    #[cold]
    fn not_symmetric(&self, what: &str, address: *const u8, len: usize, pe: u32) -> Error {
        let reason = if self.find(address, len, self.me).is_some() {
            format!("PE {pe} runs another program, whose global variables end before that.")
        } else if self.find(address, 1, self.me).is_some() {
            let area = if self.image.has_variable(address.addr(), 1) { "global variables" } else { "symmetric heap" };
            format!("It starts in the {area}, but runs past the end.")
        } else if self.image.has_constant(address.addr(), 1) {
            "It is a constant of the program.".to_owned()
        } else {
            "Use memory from shmem_malloc, or a global or static variable of the executable (not of a shared library)."
                .to_owned()
        };
        invalid(format!("The {what}, {len} bytes at {:#x} on PE {pe}, is not symmetric.\n{reason}", address.addr()))
    }
}

#[cold]
fn misaligned(what: &str, address: usize, width: usize) -> Error {
    invalid(format!("The {what} is at {address:#x}, which is not aligned to its size, {width} bytes."))
}
