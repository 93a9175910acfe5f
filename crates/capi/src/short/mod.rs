//! Short paths for the commonest calls: predefined types, one thread, no tool, and no error.
//!
//! A function here has its handler's name and arguments, and the C entry point tries it first. It either does the whole
//! call, or changes nothing and gives `None`; then the handler runs, out of line. So it needs no clean-up and few
//! registers. It must not call the program, or give up the lock.

mod collective;

use tutti_datatype::Buffer;

pub use self::collective::{allgather, allreduce, alltoall, barrier, bcast, iallreduce, reduce};
use crate::prelude::*;

#[inline(always)]
pub fn send(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
) -> Option<()> {
    process.send_short(&plain(process, buf, count, datatype)?, dest, tag, comm)
}

#[inline(always)]
pub fn isend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Option<()> {
    send(process, buf, count, datatype, dest, tag, comm)?;
    request.set(tutti_core::request::COMPLETED).ok()
}

#[inline(always)]
pub fn recv(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    source: i32,
    tag: i32,
    comm: CommHandle,
    status: OutStatus,
) -> Option<()> {
    process.receive_short(&plain(process, buf, count, datatype)?, source, tag, comm, status)
}

#[inline(always)]
pub fn irecv(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    source: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Option<()> {
    request.set(process.begin_receive_short(&plain(process, buf, count, datatype)?, source, tag, comm)?).ok()
}

#[inline(always)]
pub fn start(process: &Process, request: &mut RequestHandle) -> Option<()> {
    process.start_short(*request)
}

#[inline(always)]
pub fn wait(process: &Process, request: &mut RequestHandle, status: OutStatus) -> Option<()> {
    process.conclude_short(request, status)
}

#[inline(always)]
pub fn put(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
) -> Option<()> {
    let len =
        process.plain_len(origin.0, count, datatype).filter(|_| (origin_count, origin_type) == (count, datatype))?;
    // SAFETY: the program vouches for its buffer.
    unsafe { process.put_short(origin.0, len, rank, displacement, win) }
}

#[inline(always)]
pub fn get(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
) -> Option<()> {
    let len =
        process.plain_len(origin.0, count, datatype).filter(|_| (origin_count, origin_type) == (count, datatype))?;
    // SAFETY: the program vouches for its buffer.
    unsafe { process.get_short(origin.0, len, rank, displacement, win) }
}

#[inline(always)]
pub fn fetch_and_op(
    process: &Process,
    origin: Address,
    result: Address,
    datatype: DatatypeHandle,
    rank: i32,
    displacement: i64,
    op: OpHandle,
    win: WindowHandle,
) -> Option<()> {
    process.plain_len(origin.0, 1, datatype).and(process.plain_len(result.0, 1, datatype))?;
    // SAFETY: the program vouches for its buffers.
    unsafe { process.fetch_and_op_short((origin.0, result.0), (datatype, op), rank, displacement, win) }
}

#[inline(always)]
pub fn win_flush(process: &Process, rank: i32, win: WindowHandle) -> Option<()> {
    process.flush_short(rank, win)
}

#[inline(always)]
fn plain(process: &Process, address: Address, count: i64, datatype: DatatypeHandle) -> Option<Buffer> {
    // SAFETY: the standard has the program keep the memory valid until the operation is complete.
    process.plain_len(address.0, count, datatype).map(|len| unsafe { Buffer::bytes(address.0, len) })
}
