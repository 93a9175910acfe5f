//! The symmetric heap. Each call compares its arguments with the other PEs', which is also its barrier.

mod blocks;

use std::ptr;

use tutti_core::error::Result;
use tutti_core::process::Process;

use self::blocks::{Blocks, GRAIN};
use crate::call::{self, Call, invalid, say};
use crate::context::Ctx;
use crate::globals::page_size;
use crate::world::World;

/// From this size on, `shmem_calloc` gives pages back instead of touching them.
const DISCARD_FROM: usize = 256 << 10;

pub(crate) struct Heap {
    start: usize,
    len: usize,
    /// What `start` is a multiple of on every PE.
    alignment: usize,
    explains_failures: bool,
    blocks: Blocks,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    Allocate { size: usize, alignment: usize },
    Resize { offset: usize, size: usize },
    Free { offset: usize },
}

impl Request {
    fn encode(self) -> [usize; 3] {
        match self {
            Self::Allocate { size, alignment } => [0, size, alignment],
            Self::Resize { offset, size } => [1, offset, size],
            Self::Free { offset } => [2, offset, 0],
        }
    }

    fn describe(words: &[usize]) -> String {
        match *words {
            [0, size, GRAIN] => format!("asks for {size} bytes"),
            [0, size, alignment] => format!("asks for {size} bytes aligned to {alignment}"),
            [1, offset, size] => format!("resizes the block at offset {offset} to {size} bytes"),
            _ => format!("frees the block at offset {}", words[1]),
        }
    }
}

impl Heap {
    pub fn new(start: usize, len: usize, alignment: usize, explains_failures: bool) -> Self {
        Self { start, len, alignment, explains_failures, blocks: Blocks::new(len) }
    }

    fn offset_of(&self, block: *mut u8) -> Result<usize> {
        let offset = block.addr().wrapping_sub(self.start);
        let fault = match self.blocks.around(offset) {
            Some(start) if start == offset => return Ok(offset),
            Some(start) => format!("is {} bytes into the block at {:#x}", offset - start, self.start + start),
            None if offset < self.len => "is in no block of the symmetric heap. Has it been freed before?".to_owned(),
            None => "is not in the symmetric heap".to_owned(),
        };
        let stop = if fault.ends_with('?') { "" } else { "." };
        Err(invalid(format!("The pointer {:#x} {fault}{stop}", block.addr())))
    }

    fn address(&self, call: Call, offset: Option<usize>, size: usize) -> *mut u8 {
        if offset.is_none() && self.explains_failures {
            let (len, gap) = (self.len, self.blocks.largest_gap());
            let details = format!("The heap has {len} bytes (SHMEM_SYMMETRIC_SIZE), and its largest gap {gap}.");
            say(&format!("{} returns NULL for {size} bytes", call.name()), &details);
        }
        offset.map_or(ptr::null_mut(), |offset| (self.start + offset) as _)
    }
}

pub fn malloc(call: Call, size: usize) -> *mut u8 {
    call::run(call, |world| allocate(call, world, size, GRAIN, false))
}

pub fn calloc(call: Call, count: usize, size: usize) -> *mut u8 {
    call::run(call, |world| allocate(call, world, count.saturating_mul(size), GRAIN, true))
}

pub fn align(call: Call, alignment: usize, size: usize) -> *mut u8 {
    call::run(call, |world| allocate(call, world, size, alignment, false))
}

pub unsafe fn realloc(call: Call, block: *mut u8, size: usize) -> *mut u8 {
    call::run(call, |world| {
        if block.is_null() {
            return allocate(call, world, size, GRAIN, false);
        }
        if size == 0 {
            return release(world, block).map(|()| ptr::null_mut());
        }
        world.quiet(Ctx::DEFAULT)?;
        world.locked(|process| {
            let heap = world.heap.get(process);
            let offset = heap.borrow().offset_of(block)?;
            agree(world, process, Request::Resize { offset, size })?;
            let kept = heap.borrow().blocks.len_of(offset).unwrap_or(0).min(size);
            let new_offset = heap.borrow_mut().blocks.resize(offset, size);
            let moved = heap.borrow().address(call, new_offset, size);
            if !moved.is_null() && moved != block {
                // SAFETY: both are blocks of the heap, and no PE uses them between the two barriers.
                unsafe { moved.copy_from(block, kept) };
                world.members.get(process).barrier()?;
            }
            Ok(moved)
        })
    })
}

pub unsafe fn free(call: Call, block: *mut u8) {
    // Destructors of static objects may run after the implicit `shmem_finalize`.
    if !block.is_null() && !crate::life::is_exiting() {
        call::run(call, |world| release(world, block));
    }
}

fn allocate(call: Call, world: &World, size: usize, alignment: usize, clears: bool) -> Result<*mut u8> {
    if size == 0 {
        return Ok(ptr::null_mut());
    }
    world.quiet(Ctx::DEFAULT)?;
    world.locked(|process| {
        let mut heap = world.heap.get(process).borrow_mut();
        let can_align = alignment.is_power_of_two() && alignment <= heap.alignment;
        let offset = can_align.then(|| heap.blocks.allocate(size, alignment)).flatten();
        let block = heap.address(call, offset, size);
        drop(heap);
        if clears && !block.is_null() {
            let is_pinned = world.exposed.get(process).as_ref().is_some_and(|exposed| exposed.is_pinned());
            // SAFETY: the block is new, and no other PE knows of it before the agreement.
            unsafe { clear(block, size, !is_pinned) };
        }
        agree(world, process, Request::Allocate { size, alignment }).map(|()| block)
    })
}

fn release(world: &World, block: *mut u8) -> Result<()> {
    world.quiet(Ctx::DEFAULT)?;
    world.locked(|process| {
        let heap = world.heap.get(process);
        let offset = heap.borrow().offset_of(block)?;
        agree(world, process, Request::Free { offset })?;
        heap.borrow_mut().blocks.release(offset);
        Ok(())
    })
}

unsafe fn clear(block: *mut u8, size: usize, may_discard: bool) {
    let lead = block.align_offset(page_size());
    let pages = size.saturating_sub(lead) / page_size() * page_size();
    // SAFETY: all three parts are within the block.
    unsafe {
        if may_discard && pages >= DISCARD_FROM && libc::madvise(block.add(lead).cast(), pages, libc::MADV_REMOVE) == 0
        {
            block.write_bytes(0, lead);
            block.add(lead + pages).write_bytes(0, size - lead - pages);
        } else {
            block.write_bytes(0, size);
        }
    }
}

fn agree(world: &World, process: &Process, request: Request) -> Result<()> {
    let mine = request.encode();
    let Some((pe, theirs)) = world.members.get(process).find_dissenter(mine)? else { return Ok(()) };
    let (me, mine, theirs) = (world.me, Request::describe(&mine), Request::describe(&theirs));
    Err(invalid(format!(
        "PE {me} {mine}, but PE {pe} {theirs}.\nAll PEs must make the same calls on the heap, in the same order."
    )))
}
