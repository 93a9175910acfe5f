//! The collectives that only move data.

use tutti_coll::{Allgather, Alltoall, Barrier, Bcast, Blocks, Gather, Root, Scatter};
use tutti_datatype::Buffer;

use super::arguments::{Layout, RECEIVE, SEND, check_apart, is_in_place, is_root, resolve_root};
use crate::comm::Comm;
use crate::datatype::Data;
use crate::error::Result;
use crate::process::Process;

#[inline]
pub unsafe fn barrier(_: &Process, _: &Comm) -> Result<Barrier> {
    Ok(Barrier)
}

#[inline]
pub unsafe fn bcast(process: &Process, comm: &Comm, data: Data, root: i32) -> Result<Bcast> {
    let root = resolve_root(comm, root)?;
    let buffer = match root {
        Root::Bystander => Buffer::empty(),
        // SAFETY: the caller vouches for the memory.
        _ => unsafe { data.buffer(process)? },
    };
    Ok(Bcast { buffer, root })
}

pub unsafe fn gather<L: Layout>(
    process: &Process,
    comm: &Comm,
    send: Data,
    receive: L,
    root: i32,
) -> Result<Gather<L::Blocks>> {
    // SAFETY: the caller vouches for the memory.
    unsafe { rooted(process, comm, (send, SEND), (receive, RECEIVE), root) }
}

pub unsafe fn scatter<L: Layout>(
    process: &Process,
    comm: &Comm,
    send: L,
    receive: Data,
    root: i32,
) -> Result<Scatter<L::Blocks>> {
    // SAFETY: the caller vouches for the memory.
    unsafe { rooted(process, comm, (receive, RECEIVE), (send, SEND), root).map(Scatter) }
}

unsafe fn rooted<L: Layout>(
    process: &Process,
    comm: &Comm,
    (own, own_prefix): (Data, &str),
    (all, all_prefix): (L, &str),
    root: i32,
) -> Result<Gather<L::Blocks>> {
    let root = resolve_root(comm, root)?;
    let is_root = is_root(comm, root);
    let has_own = matches!(root, Root::Rank(_)) && !(is_root && is_in_place(comm, own.address));
    // SAFETY: the caller vouches for the memory.
    let (own, all) = unsafe {
        let own = has_own.then(|| own.argument(process, own_prefix)).transpose()?;
        (own, is_root.then(|| all.blocks(process, all_prefix, comm.remote_size())).transpose()?)
    };
    if let (Some(own), Some(all)) = (&own, &all) {
        check_apart(own, &all.block(comm.rank()), own_prefix)?;
    }
    Ok(Gather { own, all, root })
}

pub unsafe fn allgather<L: Layout>(
    process: &Process,
    comm: &Comm,
    send: Data,
    receive: L,
) -> Result<Allgather<L::Blocks>> {
    // SAFETY: the caller vouches for the memory.
    let (send, receive) = unsafe {
        let send = (!is_in_place(comm, send.address)).then(|| send.argument(process, SEND)).transpose()?;
        (send, receive.blocks(process, RECEIVE, comm.remote_size())?)
    };
    if let Some(send) = &send {
        check_apart(send, &receive.block(compared_block(comm)), SEND)?;
    }
    Ok(Allgather { send, receive })
}

#[inline]
pub unsafe fn alltoall<L: Layout>(process: &Process, comm: &Comm, send: L, receive: L) -> Result<Alltoall<L::Blocks>> {
    let ranks = comm.remote_size();
    // SAFETY: the caller vouches for the memory.
    let (blocks, incoming) = unsafe {
        let blocks = (!is_in_place(comm, send.address())).then(|| send.blocks(process, SEND, ranks)).transpose()?;
        (blocks, receive.blocks(process, RECEIVE, ranks)?)
    };
    if let Some(blocks) = &blocks
        && send.address() == receive.address()
    {
        check_apart(&blocks.block(compared_block(comm)), &incoming.block(compared_block(comm)), SEND)?;
    }
    Ok(Alltoall { send: blocks, receive: incoming })
}

/// The block that coincides with the send buffer when a program means `MPI_IN_PLACE`.
fn compared_block(comm: &Comm) -> usize {
    if comm.is_inter() { 0 } else { comm.rank() }
}
