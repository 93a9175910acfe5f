//! Sends, receives and their requests.

use tutti_core::request::COMPLETED;
use tutti_datatype::Buffer;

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
    request.set(COMPLETED).ok()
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
fn plain(process: &Process, address: Address, count: i64, datatype: DatatypeHandle) -> Option<Buffer> {
    // SAFETY: the standard has the program keep the memory valid until the operation is complete.
    process.plain_len(address.0, count, datatype).map(|len| unsafe { Buffer::bytes(address.0, len) })
}
