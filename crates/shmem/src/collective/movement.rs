//! Collectives that only move data. An array is checked to be symmetric on the PEs that use it.

use tutti_coll::{Allgather, Alltoall, Bcast, Even, Root, Uneven};
use tutti_core::error::Result;
use tutti_datatype::{Basic, Buffer, Datatype};

use super::{Among, Gathering, Source, check_source, gather};
use crate::call::{Call, bytes_of, invalid, run};

/// `root` is a number within the team or set. A team's root gets the data in `dest` too; an active set's does not.
pub unsafe fn broadcast(
    call: Call,
    among: Among,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    width: usize,
    root: i32,
) -> i32 {
    run(call, |world| {
        gather(world, among, |gathering| {
            let (root, len) = (gathering.team.checked_member("PE_root", root)?, bytes_of(count, width)?);
            let is_root = gathering.team.rank() == root;
            let keeps_a_copy = is_root && matches!(among, Among::Team(_)) && len > 0;
            let address = if is_root { source.cast_mut() } else { dest };
            check_source(world, source, if is_root { len } else { 0 })?;
            world.check_symmetric("dest", dest, if keeps_a_copy || !is_root { len } else { 0 })?;
            // SAFETY: the array lies in symmetric memory.
            gathering.run(&Bcast { buffer: unsafe { Buffer::bytes(address, len) }, root: Root::Rank(root) })?;
            if keeps_a_copy {
                // SAFETY: both arrays lie in symmetric memory.
                unsafe { std::ptr::copy(source, dest, len) };
            }
            Ok(())
        })
    })
}

/// Concatenates blocks whose lengths may differ.
pub unsafe fn collect(call: Call, among: Among, dest: *mut u8, source: *const u8, count: usize, width: usize) -> i32 {
    run(call, |world| {
        gather(world, among, |gathering| {
            let len = bytes_of(count, width)?;
            check_source(world, source, len)?;
            let mut lengths = vec![len; gathering.team.size()];
            // SAFETY: `lengths` has a word for each PE.
            let receive = unsafe { gathering.blocks(lengths.as_mut_ptr().cast(), size_of::<usize>()) };
            gathering.run(&Allgather { send: None, receive })?;

            let total = lengths.iter().fold(0, |total: usize, &len| total.saturating_add(len));
            world.check_symmetric("dest", dest, total)?;
            let mut end = dest;
            let block = |&len: &usize| {
                end = end.wrapping_add(len);
                // SAFETY: the block lies within `dest`, which lies in symmetric memory.
                unsafe { Buffer::bytes(end.wrapping_sub(len), len) }
            };
            let receive: Uneven = lengths.iter().map(block).collect();
            // SAFETY: the source lies in symmetric memory, or in a copy that outlives the collective.
            unsafe {
                let source = Source::clear_of(dest, total, source, len);
                gathering.run(&Allgather { send: Some(Buffer::bytes(source.address, len)), receive })
            }
        })
    })
}

/// Concatenates blocks of one length.
pub unsafe fn fcollect(call: Call, among: Among, dest: *mut u8, source: *const u8, count: usize, width: usize) -> i32 {
    run(call, |world| {
        gather(world, among, |gathering| {
            let (total, len) = (bytes_of(count, width * gathering.team.size())?, count * width);
            world.check_symmetric("dest", dest, total)?;
            check_source(world, source, len)?;
            // SAFETY: both arrays lie in symmetric memory, or in a copy that outlives the collective.
            unsafe {
                let source = Source::clear_of(dest, total, source, len);
                let send = Some(Buffer::bytes(source.address, len));
                gathering.run(&Allgather { send, receive: gathering.blocks(dest, len) })
            }
        })
    })
}

pub unsafe fn alltoall(call: Call, among: Among, dest: *mut u8, source: *const u8, count: usize, width: usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { alltoalls(call, among, dest, source, 1, 1, count, width) }
}

/// Strides count elements, and go on from one PE's block to the next.
pub unsafe fn alltoalls(
    call: Call,
    among: Among,
    dest: *mut u8,
    source: *const u8,
    dest_stride: isize,
    source_stride: isize,
    count: usize,
    width: usize,
) -> i32 {
    run(call, |world| {
        gather(world, among, |gathering| {
            let to = gathering.strided("dest", dest_stride, count, width)?;
            let from = gathering.strided("source", source_stride, count, width)?;
            world.check_symmetric("dest", dest, to.span)?;
            check_source(world, source, from.span)?;
            // SAFETY: both arrays lie in symmetric memory, or in a copy that outlives the collective.
            unsafe {
                let source = Source::clear_of(dest, to.span, source, from.span);
                let send = Some(Even::new(source.address, from.count, from.datatype));
                gathering.run(&Alltoall { send, receive: Even::new(dest, to.count, to.datatype) })
            }
        })
    })
}

/// An array with `count` of `datatype` for each PE.
struct Strided {
    count: usize,
    datatype: Datatype,
    /// The bytes from its first element to the end of its last.
    span: usize,
}

impl Gathering<'_> {
    /// # Safety
    /// `address` holds `len` bytes for each PE until the collective has ended.
    unsafe fn blocks(&self, address: *mut u8, len: usize) -> Even {
        // SAFETY: the caller's promise.
        unsafe { Even::new(address, len, self.teams.datatypes.get(Basic::Uint8)) }
    }

    fn strided(&self, argument: &str, stride: isize, count: usize, width: usize) -> Result<Strided> {
        let (packed, byte) = (bytes_of(count, width * self.team.size())?, self.teams.datatypes.get(Basic::Uint8));
        if stride < 1 {
            return Err(invalid(format!("The stride of {argument} is {stride}; it must be at least 1.")));
        }
        if stride == 1 || packed <= width {
            return Ok(Strided { count: count * width, datatype: byte, span: packed });
        }
        let too_wide = || invalid(format!("The stride of {argument} is {stride}, which leads beyond all memory."));
        let reach = stride.checked_mul(packed as isize).ok_or_else(too_wide)?;
        let pitch = stride * width as isize;
        let span = (reach - pitch) as usize + width;
        let datatype = Datatype::contiguous(width, &byte).and_then(|element| element.resized(0, pitch));
        Ok(Strided { count, datatype: datatype.map_err(|_| too_wide())?, span })
    }
}
