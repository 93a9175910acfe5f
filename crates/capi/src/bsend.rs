//! Buffers for buffered sends.

use tutti_core::p2p::{Holder, Space};

use crate::prelude::*;

pub fn buffer_attach(process: &Process, buffer: Address, size: i64) -> Result<()> {
    process.attach_buffer(&Holder::Process, space(buffer, size)?)
}

pub fn buffer_detach(process: &Process, address: Out<Address>, size: Out<i64>) -> Result<()> {
    detach(process, &Holder::Process, address, size)
}

pub fn buffer_flush(process: &Process) -> Result<()> {
    process.flush_buffer(&Holder::Process)
}

pub fn buffer_iflush(process: &Process, request: Out<RequestHandle>) -> Result<()> {
    request.set(process.begin_flush_buffer(Holder::Process)?)
}

pub fn comm_attach_buffer(process: &Process, comm: CommHandle, buffer: Address, size: i64) -> Result<()> {
    process.attach_buffer(&Holder::Comm(process.comm(comm)?), space(buffer, size)?)
}

pub fn comm_detach_buffer(process: &Process, comm: CommHandle, address: Out<Address>, size: Out<i64>) -> Result<()> {
    detach(process, &Holder::Comm(process.comm(comm)?), address, size)
}

pub fn comm_flush_buffer(process: &Process, comm: CommHandle) -> Result<()> {
    process.flush_buffer(&Holder::Comm(process.comm(comm)?))
}

pub fn comm_iflush_buffer(process: &Process, comm: CommHandle, request: Out<RequestHandle>) -> Result<()> {
    request.set(process.begin_flush_buffer(Holder::Comm(process.comm(comm)?))?)
}

pub fn session_attach_buffer(process: &Process, session: SessionHandle, buffer: Address, size: i64) -> Result<()> {
    process.attach_buffer(&Holder::Session(process.session(session)?), space(buffer, size)?)
}

pub fn session_detach_buffer(
    process: &Process,
    session: SessionHandle,
    address: Out<Address>,
    size: Out<i64>,
) -> Result<()> {
    detach(process, &Holder::Session(process.session(session)?), address, size)
}

pub fn session_flush_buffer(process: &Process, session: SessionHandle) -> Result<()> {
    process.flush_buffer(&Holder::Session(process.session(session)?))
}

pub fn session_iflush_buffer(process: &Process, session: SessionHandle, request: Out<RequestHandle>) -> Result<()> {
    request.set(process.begin_flush_buffer(Holder::Session(process.session(session)?))?)
}

fn space(buffer: Address, size: i64) -> Result<Space> {
    Ok(if buffer == Address::AUTOMATIC { Space::Automatic } else { Space::Given { address: buffer.get()?, size } })
}

fn detach(process: &Process, holder: &Holder, address: Out<Address>, size: Out<i64>) -> Result<()> {
    let (space, flushed) = process.detach_buffer(holder);
    let (start, bytes) = match space {
        Space::Automatic => (Address::AUTOMATIC, 0),
        Space::Given { address, size } => (Address(address), size),
    };
    address.set(start).and(size.set(bytes)).and(flushed)
}
