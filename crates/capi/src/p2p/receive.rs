//! Receives.

use tutti_core::check::{self, p2p as checked};

use super::buffer;
use crate::arguments::data;
use crate::prelude::*;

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
) -> Result<()> {
    when_checking!(checked::receive(process, (data(buf, count, datatype), source, tag), comm)?.run_for(status));
    process.receive(&buffer(process, buf, count, datatype)?, source, tag, comm, status)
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
) -> Result<()> {
    when_checking!(request = checked::receive(process, (data(buf, count, datatype), source, tag), comm)?.begin());
    request.set(process.begin_receive(&buffer(process, buf, count, datatype)?, source, tag, comm)?)
}

pub fn recv_init(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    source: i32,
    tag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(request = checked::receive(process, (data(buf, count, datatype), source, tag), comm)?.plan());
    request.set(process.plan_receive(buffer(process, buf, count, datatype)?, source, tag, comm)?)
}
