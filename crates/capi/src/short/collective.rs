//! Small collectives. One that gives `None` may have made its post, which the handler then takes over.

use tutti_core::collective::short::{self, blocking, nonblocking};
use tutti_core::request::COMPLETED;

use crate::arguments::data;
use crate::collective::operands;
use crate::prelude::*;

#[inline(always)]
pub fn barrier(process: &Process, comm: CommHandle) -> Option<()> {
    blocking(process, comm, short::barrier())
}

#[inline(always)]
pub fn bcast(
    process: &Process,
    buffer: Address,
    count: i64,
    datatype: DatatypeHandle,
    root: i32,
    comm: CommHandle,
) -> Option<()> {
    // SAFETY: the program vouches for its buffer.
    blocking(process, comm, unsafe { short::bcast(process, data(buffer, count, datatype), root) })
}

#[inline(always)]
pub fn reduce(
    process: &Process,
    sendbuf: Address,
    recvbuf: Address,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    root: i32,
    comm: CommHandle,
) -> Option<()> {
    // SAFETY: the program vouches for its buffers.
    blocking(process, comm, unsafe { short::reduce(process, operands(sendbuf, recvbuf, datatype, op), count, root) })
}

#[inline(always)]
pub fn allreduce(
    process: &Process,
    sendbuf: Address,
    recvbuf: Address,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    comm: CommHandle,
) -> Option<()> {
    // SAFETY: the program vouches for its buffers.
    blocking(process, comm, unsafe { short::allreduce(process, operands(sendbuf, recvbuf, datatype, op), count) })
}

#[inline(always)]
pub fn gather(
    process: &Process,
    sendbuf: Address,
    sendcount: i64,
    sendtype: DatatypeHandle,
    recvbuf: Address,
    recvcount: i64,
    recvtype: DatatypeHandle,
    root: i32,
    comm: CommHandle,
) -> Option<()> {
    let (send, receive) = (data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));
    // SAFETY: the program vouches for its buffers.
    blocking(process, comm, unsafe { short::gather(process, send, receive, root) })
}

#[inline(always)]
pub fn scatter(
    process: &Process,
    sendbuf: Address,
    sendcount: i64,
    sendtype: DatatypeHandle,
    recvbuf: Address,
    recvcount: i64,
    recvtype: DatatypeHandle,
    root: i32,
    comm: CommHandle,
) -> Option<()> {
    let (send, receive) = (data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));
    // SAFETY: the program vouches for its buffers.
    blocking(process, comm, unsafe { short::scatter(process, send, receive, root) })
}

#[inline(always)]
pub fn allgather(
    process: &Process,
    sendbuf: Address,
    sendcount: i64,
    sendtype: DatatypeHandle,
    recvbuf: Address,
    recvcount: i64,
    recvtype: DatatypeHandle,
    comm: CommHandle,
) -> Option<()> {
    let (send, receive) = (data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));
    // SAFETY: the program vouches for its buffers.
    blocking(process, comm, unsafe { short::allgather(process, send, receive) })
}

#[inline(always)]
pub fn alltoall(
    process: &Process,
    sendbuf: Address,
    sendcount: i64,
    sendtype: DatatypeHandle,
    recvbuf: Address,
    recvcount: i64,
    recvtype: DatatypeHandle,
    comm: CommHandle,
) -> Option<()> {
    let (send, receive) = (data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));
    // SAFETY: the program vouches for its buffers.
    blocking(process, comm, unsafe { short::alltoall(process, send, receive) })
}

#[inline(always)]
pub fn iallreduce(
    process: &Process,
    sendbuf: Address,
    recvbuf: Address,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Option<()> {
    // SAFETY: the program vouches for its buffers.
    nonblocking(process, comm, unsafe { short::allreduce(process, operands(sendbuf, recvbuf, datatype, op), count) })?;
    request.set(COMPLETED).ok()
}
