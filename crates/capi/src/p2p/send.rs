//! Sends, in every mode and form.

use tutti_core::check::{self, p2p as checked};
use tutti_core::p2p::SendMode;

use super::buffer;
use crate::arguments::data;
use crate::prelude::*;

/// Defines a mode's blocking, nonblocking and persistent handler. The generator looks for lines that start `pub fn`.
macro_rules! sends {
    ($(pub fn $blocking:ident; pub fn $nonblocking:ident; pub fn $persistent:ident; => $mode:expr;)*) => {$(
        #[inline(always)]
        pub fn $blocking(
            process: &Process, buf: Address, count: i64, datatype: DatatypeHandle, dest: i32, tag: i32,
            comm: CommHandle,
        ) -> Result<()> {
            when_checking!(checked::send(process, (data(buf, count, datatype), dest, tag), comm, $mode)?.run());
            process.send(&buffer(process, buf, count, datatype)?, dest, tag, comm, $mode)
        }

        #[inline(always)]
        pub fn $nonblocking(
            process: &Process, buf: Address, count: i64, datatype: DatatypeHandle, dest: i32, tag: i32,
            comm: CommHandle, request: Out<RequestHandle>,
        ) -> Result<()> {
            when_checking!(
                request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, $mode)?.begin()
            );
            request.set(process.begin_send(&buffer(process, buf, count, datatype)?, dest, tag, comm, $mode)?)
        }

        pub fn $persistent(
            process: &Process, buf: Address, count: i64, datatype: DatatypeHandle, dest: i32, tag: i32,
            comm: CommHandle, request: Out<RequestHandle>,
        ) -> Result<()> {
            when_checking!(
                request = checked::send(process, (data(buf, count, datatype), dest, tag), comm, $mode)?.plan()
            );
            request.set(process.plan_send(buffer(process, buf, count, datatype)?, dest, tag, comm, $mode)?)
        }
    )*};
}

sends! {
pub fn send;
pub fn isend;
pub fn send_init;
    => SendMode::Standard;

pub fn ssend;
pub fn issend;
pub fn ssend_init;
    => SendMode::Synchronous;

pub fn rsend;
pub fn irsend;
pub fn rsend_init;
    => SendMode::Ready;

pub fn bsend;
pub fn ibsend;
pub fn bsend_init;
    => SendMode::Buffered;
}
