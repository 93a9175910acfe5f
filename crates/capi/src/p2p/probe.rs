//! Probes, and receives of what they have matched.

use tutti_core::check::{self, p2p as checked};

use super::buffer;
use crate::arguments::data;
use crate::prelude::*;

pub fn probe(process: &Process, source: i32, tag: i32, comm: CommHandle, status: OutStatus) -> Result<()> {
    process.probe(source, tag, comm, true)?.inspect(|found| status.set(found));
    Ok(())
}

#[inline]
pub fn iprobe(
    process: &Process,
    source: i32,
    tag: i32,
    comm: CommHandle,
    flag: Out<bool>,
    status: OutStatus,
) -> Result<()> {
    flag.set(process.probe(source, tag, comm, false)?.inspect(|found| status.set(found)).is_some())
}

pub fn mprobe(
    process: &Process,
    source: i32,
    tag: i32,
    comm: CommHandle,
    message: Out<MessageHandle>,
    status: OutStatus,
) -> Result<()> {
    report_claim(process.claim(source, tag, comm, true)?, message, status)
}

pub fn improbe(
    process: &Process,
    source: i32,
    tag: i32,
    comm: CommHandle,
    flag: Out<bool>,
    message: Out<MessageHandle>,
    status: OutStatus,
) -> Result<()> {
    let claim = process.claim(source, tag, comm, false)?;
    flag.set(claim.is_some())?;
    report_claim(claim, message, status)
}

fn report_claim(claim: Option<(MessageHandle, Status)>, message: Out<MessageHandle>, status: OutStatus) -> Result<()> {
    let Some((handle, found)) = claim else { return message.set(MessageHandle::NULL) };
    status.set(&found);
    message.set(handle)
}

pub fn mrecv(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    message: &mut MessageHandle,
    status: OutStatus,
) -> Result<()> {
    when_checking!(checked::receive_claimed(process, data(buf, count, datatype), message, status));
    let buffer = buffer(process, buf, count, datatype).map_err(|error| process.raised_on_message(error, *message))?;
    process.receive_claimed(&buffer, message, status)
}

pub fn imrecv(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    message: &mut MessageHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(request = checked::begin_receive_claimed(process, data(buf, count, datatype), message));
    let buffer = buffer(process, buf, count, datatype).map_err(|error| process.raised_on_message(error, *message))?;
    request.set(process.begin_receive_claimed(&buffer, message)?)
}
