//! The checked forms of the point-to-point calls.
//!
//! All are `unsafe` for one reason: the addresses must describe memory that stays valid until the transfer is complete.
#![allow(clippy::missing_safety_doc)]

use std::rc::Rc;

use super::Site;
use super::fingerprint::Payload;
use super::flight::{Handled, Incoming, Outgoing, Transfer};
use crate::collective::Data;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::handle::{CommHandle, MessageHandle, RequestHandle};
use crate::p2p::{Destination, SendMode, Source};
use crate::process::Process;
use crate::request::{Kind, Stage};
use crate::status::{Status, StatusOut};

/// The data, the other rank and the tag.
pub type Half = (Data, i32, i32);

/// A transfer whose arguments are valid, and which has not begun.
pub struct Checked<'a> {
    process: &'a Process,
    transfer: Transfer,
}

pub unsafe fn send(process: &Process, half: Half, comm: CommHandle, mode: SendMode) -> Result<Checked<'_>> {
    // SAFETY: the caller vouches for the memory.
    unsafe { Checked::new(process, Some((half, mode)), None, comm) }
}

pub unsafe fn receive(process: &Process, half: Half, comm: CommHandle) -> Result<Checked<'_>> {
    // SAFETY: the caller vouches for the memory.
    unsafe { Checked::new(process, None, Some(half), comm) }
}

pub unsafe fn exchange(process: &Process, send: Half, receive: Half, comm: CommHandle) -> Result<Checked<'_>> {
    // SAFETY: the caller vouches for the memory.
    unsafe { Checked::new(process, Some((send, SendMode::Standard)), Some(receive), comm) }
}

pub unsafe fn replace(process: &Process, send: Half, from: (i32, i32), comm: CommHandle) -> Result<Checked<'_>> {
    // SAFETY: the caller vouches for the memory.
    let mut checked = unsafe { exchange(process, send, (send.0, from.0, from.1), comm) }?;
    checked.transfer.outgoing.iter_mut().for_each(|send| send.is_replaced = true);
    Ok(checked)
}

/// `None` for `MPI_MESSAGE_NO_PROC`.
unsafe fn claimed<'a>(process: &'a Process, data: Data, message: &mut MessageHandle) -> Result<Option<Checked<'a>>> {
    // SAFETY: the caller vouches for the memory.
    let receive = unsafe { Payload::new(process, data) }.map(|payload| Incoming::new(payload, None));
    let receive = receive.map_err(|error| process.raised_on_message(error, *message))?;
    Ok(process.post_claimed(&receive.room()?, message)?.map(|(comm, request)| {
        receive.request.set(Some(request));
        Checked {
            process,
            transfer: Transfer { comm, site: Site::of_current_call(), outgoing: None, incoming: Some(receive) },
        }
    }))
}

pub unsafe fn receive_claimed(
    process: &Process,
    data: Data,
    message: &mut MessageHandle,
    status: impl StatusOut,
) -> Result<()> {
    // SAFETY: the caller vouches for the memory.
    let Some(checked) = (unsafe { claimed(process, data, message) })? else {
        status.set(&Status::FROM_NOBODY);
        return Ok(());
    };
    checked.run_for(status)
}

pub unsafe fn begin_receive_claimed(
    process: &Process,
    data: Data,
    message: &mut MessageHandle,
) -> Result<RequestHandle> {
    // SAFETY: the caller vouches for the memory.
    match unsafe { claimed(process, data, message) }? {
        Some(checked) => checked.begin(),
        None => process.register_request(Kind::Task(None), Stage::FromNobody),
    }
}

impl<'a> Checked<'a> {
    unsafe fn new(
        process: &'a Process,
        send: Option<(Half, SendMode)>,
        receive: Option<Half>,
        comm: CommHandle,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let payload = |half: Half| unsafe { Payload::new(process, half.0) };
        let (sent, room) = (send.map(|(half, _)| payload(half)).transpose()?, receive.map(payload).transpose()?);
        let comm: Rc<Comm> = process.comm(comm)?;
        let mut transfer = Transfer { comm, site: Site::of_current_call(), outgoing: None, incoming: None };
        if let Some((sent, ((_, rank, tag), mode))) = sent.zip(send) {
            transfer.outgoing =
                Destination::new(&transfer.comm, rank, tag)?.map(|to| Outgoing::new(sent, rank, to, mode));
        }
        if let Some((room, (_, rank, tag))) = room.zip(receive) {
            transfer.incoming = Some(Incoming::new(room, Source::new(&transfer.comm, rank, tag)?));
        }
        Ok(Self { process, transfer })
    }

    pub fn run(self) -> Result<()> {
        self.complete(|_| {})
    }

    pub fn run_for(self, status: impl StatusOut) -> Result<()> {
        self.complete(|found| status.set(found))
    }

    fn complete(self, tell: impl FnOnce(&Status)) -> Result<()> {
        let Self { process, transfer } = self;
        process.check.memory.compare(process, &transfer.site, &transfer.footprint());
        transfer.post(process)?;
        let outcome = transfer.wait(process);
        tell(&Status::of(&outcome));
        outcome.failure.map_or(Ok(()), |failure| Err(Error::from(failure).raised_on(transfer.comm)))
    }

    pub fn begin(self) -> Result<RequestHandle> {
        let (process, transfer) =
            (self.process, Rc::new(Transfer { site: self.transfer.site.fixed(), ..self.transfer }));
        let (site, footprint) = (transfer.site.clone(), transfer.footprint());
        transfer.post(process)?;
        let stage = Stage::Running(transfer.clone().follow(process));
        let request = process.register_operation(Rc::new(Handled(transfer)), stage)?;
        process.watch_request(request, site, footprint)?;
        process.check.memory.take(process, request);
        Ok(request)
    }

    pub fn plan(self) -> Result<RequestHandle> {
        let (process, transfer) =
            (self.process, Rc::new(Transfer { site: self.transfer.site.fixed(), ..self.transfer }));
        let (site, footprint) = (transfer.site.clone(), transfer.footprint());
        let request = process.register_operation(Rc::new(Handled(transfer)), Stage::Inactive)?;
        process.watch_request(request, site, footprint).map(|()| request)
    }
}
