//! Sends, receives and probes.

use tutti_datatype::Buffer;
use tutti_mpi::check::{self, p2p as checked};
use tutti_mpi::p2p::{Half, SendMode};

use crate::collective::data;
use crate::prelude::*;

/// Under `--check`, returns what the checked form gives. That takes copies of the arguments and leaves the request to
/// the caller, so that on the usual path neither has to be in memory.
macro_rules! when_checking {
    ($request:ident = $begin:expr) => {
        if check::is_on() {
            // SAFETY: the standard has the program keep the memory valid until the operation is complete.
            return $request.set(check::aside(move || unsafe { $begin })?);
        }
    };
    ($run:expr) => {
        if check::is_on() {
            // SAFETY: as above.
            return check::aside(move || unsafe { $run });
        }
    };
}

#[inline(always)]
fn buffer(process: &Process, address: Address, count: i64, datatype: DatatypeHandle) -> Result<Buffer> {
    // SAFETY: the standard has the program keep the memory valid until the operation is complete.
    unsafe { process.buffer(address.0, count, datatype) }
}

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

#[inline(always)]
pub fn sendrecv(
    process: &Process,
    sendbuf: Address,
    sendcount: i64,
    sendtype: DatatypeHandle,
    dest: i32,
    sendtag: i32,
    recvbuf: Address,
    recvcount: i64,
    recvtype: DatatypeHandle,
    source: i32,
    recvtag: i32,
    comm: CommHandle,
    status: OutStatus,
) -> Result<()> {
    when_checking!({
        let send = (data(sendbuf, sendcount, sendtype), dest, sendtag);
        let receive = (data(recvbuf, recvcount, recvtype), source, recvtag);
        checked::exchange(process, send, receive, comm)?.run_for(status)
    });
    let send = Half { buffer: &buffer(process, sendbuf, sendcount, sendtype)?, rank: dest, tag: sendtag };
    let receive = Half { buffer: &buffer(process, recvbuf, recvcount, recvtype)?, rank: source, tag: recvtag };
    process.exchange(send, receive, comm, status)
}

pub fn isendrecv(
    process: &Process,
    sendbuf: Address,
    sendcount: i64,
    sendtype: DatatypeHandle,
    dest: i32,
    sendtag: i32,
    recvbuf: Address,
    recvcount: i64,
    recvtype: DatatypeHandle,
    source: i32,
    recvtag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = {
            let send = (data(sendbuf, sendcount, sendtype), dest, sendtag);
            let receive = (data(recvbuf, recvcount, recvtype), source, recvtag);
            checked::exchange(process, send, receive, comm)?.begin()
        }
    );
    let send = Half { buffer: &buffer(process, sendbuf, sendcount, sendtype)?, rank: dest, tag: sendtag };
    let receive = Half { buffer: &buffer(process, recvbuf, recvcount, recvtype)?, rank: source, tag: recvtag };
    request.set(process.begin_exchange(send, receive, comm)?)
}

pub fn sendrecv_replace(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    sendtag: i32,
    source: i32,
    recvtag: i32,
    comm: CommHandle,
    status: OutStatus,
) -> Result<()> {
    when_checking!({
        let send = (data(buf, count, datatype), dest, sendtag);
        checked::replace(process, send, (source, recvtag), comm)?.run_for(status)
    });
    let send = Half { buffer: &buffer(process, buf, count, datatype)?, rank: dest, tag: sendtag };
    process.exchange(send, Half { rank: source, tag: recvtag, ..send }, comm, status)
}

pub fn isendrecv_replace(
    process: &Process,
    buf: Address,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    sendtag: i32,
    source: i32,
    recvtag: i32,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    when_checking!(
        request = {
            let send = (data(buf, count, datatype), dest, sendtag);
            checked::replace(process, send, (source, recvtag), comm)?.begin()
        }
    );
    let send = Half { buffer: &buffer(process, buf, count, datatype)?, rank: dest, tag: sendtag };
    request.set(process.begin_exchange(send, Half { rank: source, tag: recvtag, ..send }, comm)?)
}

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
