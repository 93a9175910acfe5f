//! A send and a receive in one call.

use tutti_core::check::{self, p2p as checked};
use tutti_core::p2p::Half;

use super::buffer;
use crate::arguments::data;
use crate::prelude::*;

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
