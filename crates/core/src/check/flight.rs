//! A checked send, receive or exchange on its way.
//!
//! The sender's fingerprint travels at the front of the message itself. It therefore meets exactly the receive that the
//! data meets, whatever is cancelled, probed or matched by wildcard. A datatype joins the two, so nothing is copied.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use tutti_datatype::{Basic, Block, Buffer, Datatype};
use tutti_engine::{Engine, Failure, Mode, Outcome, Request};

use super::fingerprint::{Fingerprint, HEADER, Payload};
use super::memory::Footprint;
use super::{Site, report};
use crate::comm::Comm;
use crate::errhandler::Owner;
use crate::error::{Class, Error, Result};
use crate::p2p::{Destination, PackedCopy, SendMode, Source, explain, from_nobody};
use crate::process::Process;
use crate::request::{Operation, Stage};

/// The transfers that a task is waiting for.
#[derive(Default)]
pub(super) struct Flights {
    next: Cell<u64>,
    under_way: RefCell<BTreeMap<u64, Rc<Transfer>>>,
    /// How many have been withdrawn at finalize, and have yet to learn whether they were matched.
    withdrawn: Cell<usize>,
}

pub(super) struct Transfer {
    pub comm: Rc<Comm>,
    pub site: Site,
    pub outgoing: Option<Outgoing>,
    pub incoming: Option<Incoming>,
}

pub(super) struct Outgoing {
    pub payload: Payload,
    pub rank: i32,
    pub to: Destination,
    mode: SendMode,
    /// Whether the receive overwrites the data, which must then be sent from a copy.
    pub is_replaced: bool,
    header: Box<[u8; HEADER]>,
    copy: Cell<Option<PackedCopy>>,
    pub request: Cell<Option<Request>>,
}

pub(super) struct Incoming {
    payload: Payload,
    /// `None` for `MPI_PROC_NULL` and for a message that a probe has claimed.
    from: Option<Source>,
    header: Box<Cell<[u8; HEADER]>>,
    pub request: Cell<Option<Request>>,
}

/// The object behind a request's handle.
pub(super) struct Handled(pub Rc<Transfer>);

impl Flights {
    pub fn are_all_known(&self) -> bool {
        self.withdrawn.get() == 0
    }
}

impl Outgoing {
    pub fn new(payload: Payload, rank: i32, to: Destination, mode: SendMode) -> Self {
        let (header, copy, request) = (Box::new(payload.fingerprint().encode()), Cell::default(), Cell::default());
        Self { payload, rank, to, mode, is_replaced: false, header, copy, request }
    }

    fn message(&self) -> Result<Buffer> {
        behind(self.header.as_ptr().cast_mut(), &self.payload)
    }

    fn post(&self, process: &Process, mut message: Buffer) {
        if let Some(copy) = self.copy.take() {
            // SAFETY: the copy is kept until the send has ended.
            message = unsafe { copy.buffer() };
            self.copy.set(Some(copy));
        }
        let waits = self.mode == SendMode::Synchronous || process.check.synchronises.get();
        let mode = if waits { Mode::Synchronous } else { Mode::Standard };
        self.request.set(process.engine().send(self.to.peer, self.to.envelope, &message, mode));
    }
}

impl Incoming {
    pub fn new(payload: Payload, from: Option<Source>) -> Self {
        Self { payload, from, header: Box::new(Cell::new([0; HEADER])), request: Cell::default() }
    }

    pub fn room(&self) -> Result<Buffer> {
        behind(self.header.as_ptr().cast(), &self.payload)
    }

    fn post(&self, engine: &Engine) -> Result<()> {
        if let Some(from) = self.from {
            self.request.set(Some(engine.receive(from.peer, from.envelope, &self.room()?)));
        }
        Ok(())
    }
}

impl Transfer {
    pub fn footprint(&self) -> Footprint {
        let is_read_later = |send: &&Outgoing| !send.is_replaced;
        let is_written = |receive: &&Incoming| receive.from.is_some() || receive.request.get().is_some();
        Footprint {
            reads: self.outgoing.iter().filter(is_read_later).map(|send| send.payload.buffer.clone()).collect(),
            writes: self.incoming.iter().filter(is_written).map(|receive| receive.payload.buffer.clone()).collect(),
        }
    }

    /// Hands both halves to the engine, or neither.
    pub fn post(&self, process: &Process) -> Result<()> {
        let send = self.outgoing.as_ref().map(|send| send.message().map(|message| (send, message))).transpose()?;
        match &send {
            Some((send, message)) if send.mode == SendMode::Buffered => return self.buffer(process, send, message),
            Some((send, message)) if send.is_replaced => send.copy.set(Some(PackedCopy::of(message)?)),
            _ => {}
        }
        self.incoming.iter().try_for_each(|receive| receive.post(process.engine()))?;
        send.into_iter().for_each(|(send, message)| send.post(process, message));
        Ok(())
    }

    /// The copy goes on as a transfer of its own, since a persistent request may be started again meanwhile.
    fn buffer(&self, process: &Process, send: &Outgoing, message: &Buffer) -> Result<()> {
        process.send_buffered_by(&self.comm, send.payload.buffer.len(), || {
            let copied = Outgoing::new(send.payload.clone(), send.rank, send.to, SendMode::Standard);
            copied.copy.set(Some(PackedCopy::of(message)?));
            copied.post(process, Buffer::empty());
            let (comm, site) = (self.comm.clone(), self.site.fixed());
            Ok(Rc::new(Self { comm, site, outgoing: Some(copied), incoming: None }).follow(process))
        })
    }

    pub fn wait(&self, process: &Process) -> Outcome {
        let engine = process.engine();
        let sent = self.outgoing.as_ref().and_then(|send| send.request.take()).map(|send| engine.wait(send));
        if let Err(failed) = self.end_send(engine, sent.unwrap_or(Outcome::DONE)) {
            return failed;
        }
        let received = self.incoming.as_ref().and_then(|receive| receive.request.take()).map(|it| engine.wait(it));
        self.end_receive(process, received)
    }

    /// Like [`Transfer::wait`], as a task.
    pub fn follow(self: Rc<Self>, process: &Process) -> Request {
        let (process, engine) = (process.forever(), process.engine());
        let flights = &process.check.flights;
        let number = flights.next.replace(flights.next.get() + 1);
        flights.under_way.borrow_mut().insert(number, self.clone());
        engine.spawn(async move {
            let sent = completion(engine, self.outgoing.as_ref().map(|send| &send.request)).await;
            let is_unmatched = sent.as_ref().is_some_and(|sent| sent.cancelled);
            let outcome = match self.end_send(engine, sent.unwrap_or(Outcome::DONE)) {
                Ok(()) => {
                    let received = completion(engine, self.incoming.as_ref().map(|receive| &receive.request)).await;
                    let outcome = self.end_receive(process, received);
                    Outcome { cancelled: outcome.cancelled || is_unmatched, ..outcome }
                }
                Err(failed) => failed,
            };
            if flights.under_way.borrow_mut().remove(&number).is_none() {
                flights.withdrawn.update(|withdrawn| withdrawn - 1);
                if is_unmatched {
                    self.report_unreceived(process);
                }
            }
            outcome
        })
    }

    /// Cancels whatever has not been matched, and reports a send for which that works.
    pub fn withdraw_all(process: &Process, is_doomed: impl Fn(&Self) -> bool) {
        let mut under_way = process.check.flights.under_way.borrow_mut();
        let doomed: Vec<_> = under_way.extract_if(.., |_, transfer| is_doomed(transfer)).collect();
        drop(under_way);
        process.check.flights.withdrawn.update(|withdrawn| withdrawn + doomed.len());
        doomed.iter().for_each(|(_, transfer)| transfer.cancel(process.engine()));
    }

    fn report_unreceived(&self, process: &Process) {
        let Some(Outgoing { payload, rank, to, .. }) = &self.outgoing else { return };
        report::finding(process, "a message was never received", &self.site, || {
            let (site, data, tag, comm) = (&self.site, payload.fingerprint().text, to.envelope.tag, &self.comm);
            format!("{site} sent {data} to rank {rank} with tag {tag} on {comm}.\nAll ranks have finalized since.")
        });
    }

    fn cancel(&self, engine: &Engine) {
        let send = self.outgoing.as_ref().and_then(|send| send.request.get());
        let receive = self.incoming.as_ref().and_then(|receive| receive.request.get());
        [send, receive].into_iter().flatten().for_each(|half| engine.cancel(half));
    }

    fn end_send(&self, engine: &Engine, sent: Outcome) -> Result<(), Outcome> {
        if sent.failure.is_none() {
            return Ok(());
        }
        self.incoming.iter().filter_map(|receive| receive.request.take()).for_each(|receive| engine.abandon(receive));
        Err(sent)
    }

    /// Compares the signatures, and takes the header out of what the program is told.
    fn end_receive(&self, process: &Process, received: Option<Outcome>) -> Outcome {
        let Some(receive) = &self.incoming else { return Outcome::DONE };
        let Some(mut outcome) = received else { return from_nobody() };
        let is_misfit =
            matches!(outcome.failure.as_deref(), Some(Failure::Truncated { .. } | Failure::SplitElement { .. }));
        if outcome.cancelled || (outcome.failure.is_some() && !is_misfit) {
            return outcome;
        }
        let (Outcome { source, tag, .. }, Self { comm, site, .. }) = (&outcome, self);
        let (source, tag, room) = (*source, *tag, &receive.payload.buffer);
        let Some(sent) = Fingerprint::decode(&receive.header.replace([0; HEADER])) else {
            let details = format!("{site} got an unchecked message from rank {source} on {comm}.");
            report::fatal("the parameter check is not set on all ranks", &details)
        };
        if sent.bytes <= room.len() && !receive.payload.accepts(&sent) {
            report::finding(process, "the types of a send and its receive do not match", site, || {
                let own = receive.payload.fingerprint();
                let (sent, taken, advice) = (&sent.text, &own.text, own.advice(&sent));
                format!("Rank {source} sent {sent} with tag {tag} on {comm}.\n{site} takes it as {taken}.\n{advice}")
            });
        }
        outcome.len = outcome.len.saturating_sub(HEADER);
        outcome.failure = (!room.fits(sent.bytes)).then(|| {
            let misfit = match (sent.bytes, room.len()) {
                (sent, capacity) if sent > capacity => Failure::Truncated { source, tag, sent, capacity },
                (sent, _) => Failure::SplitElement { source, tag, sent },
            };
            explain(Box::new(misfit), comm).into()
        });
        outcome
    }
}

impl Operation for Handled {
    fn origin(&self) -> String {
        self.0.site.call.into()
    }

    fn owner(&self) -> Owner {
        self.0.comm.clone()
    }

    fn comm(&self) -> Option<&Comm> {
        Some(&self.0.comm)
    }

    fn start(&self, process: &Process) -> Result<Stage> {
        self.0.post(process)?;
        Ok(Stage::Running(self.0.clone().follow(process)))
    }

    fn cancel(&self, process: &Process, _task: Request) {
        self.0.cancel(process.engine());
    }
}

/// The request stays in its cell for as long as it can be cancelled.
async fn completion(engine: &Engine, half: Option<&Cell<Option<Request>>>) -> Option<Outcome> {
    let outcome = engine.completion(half?.get()?).await;
    half?.set(None);
    Some(outcome)
}

/// The header, followed by the payload.
fn behind(header: *mut u8, payload: &Payload) -> Result<Buffer> {
    let (byte, distance) = (Datatype::basic(Basic::Byte), payload.address.addr().wrapping_sub(header.addr()));
    let data = Block { len: payload.count, displacement: distance as isize, datatype: &payload.map };
    let blocks = [Block { len: HEADER, displacement: 0, datatype: &byte }, data];
    let joined = Datatype::structure(blocks.into_iter().take(if payload.buffer.is_empty() { 1 } else { 2 }));
    let joined =
        joined.map_err(|overflow| Error::new(Class::Count, format!("The buffer is too large: {overflow}.")))?;
    // SAFETY: the transfer keeps the header, and the program the payload, until the engine has done with both.
    Ok(unsafe { Buffer::new(header, 1, &joined) })
}
