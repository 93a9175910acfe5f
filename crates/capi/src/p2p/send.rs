//! Sends, in every mode and form.

use tutti_mpi::check::{self, p2p as checked};
use tutti_mpi::p2p::SendMode;

use super::buffer;
use crate::collective::data;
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
) -> Result<()> {
    when_checking!(checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Standard)?.run());
    process.send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Standard)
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
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Standard)?.begin()
    );
    request.set(process.begin_send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Standard)?)
}

pub fn send_init(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Standard)?.plan()
    );
    request.set(process.plan_send(buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Standard)?)
}

pub fn ssend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
) -> Result<()> {
    when_checking!(checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Synchronous)?.run());
    process.send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Synchronous)
}

pub fn issend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Synchronous)?.begin()
    );
    request.set(process.begin_send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Synchronous)?)
}

pub fn ssend_init(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Synchronous)?.plan()
    );
    request.set(process.plan_send(buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Synchronous)?)
}

pub fn rsend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
) -> Result<()> {
    when_checking!(checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Ready)?.run());
    process.send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Ready)
}

pub fn irsend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Ready)?.begin()
    );
    request.set(process.begin_send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Ready)?)
}

pub fn rsend_init(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Ready)?.plan()
    );
    request.set(process.plan_send(buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Ready)?)
}

pub fn bsend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
) -> Result<()> {
    when_checking!(checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Buffered)?.run());
    process.send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Buffered)
}

pub fn ibsend(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Buffered)?.begin()
    );
    request.set(process.begin_send(&buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Buffered)?)
}

pub fn bsend_init(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, SendMode::Buffered)?.plan()
    );
    request.set(process.plan_send(buffer(process, buf, count, datatype)?, dest, tag, comm, SendMode::Buffered)?)
}
