//! A send and a receive in one call.

use std::cell::Cell;
use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{Engine, Mode, Outcome, Request};

use super::copy::PackedCopy;
use super::route::{Destination, Source};
use super::{Direction, explain};
use crate::comm::Comm;
use crate::errhandler::Owner;
use crate::error::Result;
use crate::handle::{CommHandle, RequestHandle};
use crate::process::Process;
use crate::request::{Kind, Operation, Stage};
use crate::status::{Status, StatusOut};

/// The sending or the receiving side. If both sides have the same `Buffer` object, it is replaced.
#[derive(Clone, Copy)]
pub struct Half<'a> {
    pub buffer: &'a Buffer,
    pub rank: i32,
    pub tag: i32,
}

/// A nonblocking exchange whose send did not complete at once.
struct Exchange {
    comm: Rc<Comm>,
    /// The halves that are still with the engine.
    send: Cell<Option<Request>>,
    receive: Cell<Option<Request>>,
    /// What the send reads, when the program's buffer is being replaced.
    _copy: Option<PackedCopy>,
}

impl Process {
    #[inline(always)]
    pub fn exchange(&self, send: Half<'_>, receive: Half<'_>, comm: CommHandle, status: impl StatusOut) -> Result<()> {
        let (to, from) = (self.destination(comm, send.rank, send.tag)?, self.source(comm, receive.rank, receive.tag)?);
        match to {
            Some(to) if !self.engine().try_send(to.peer, to.envelope, send.buffer) => {
                let outcome = self.exchange_slowly(to, send.buffer, from, receive.buffer)?;
                self.received(outcome, comm, status)
            }
            _ => self.receive_from(from, receive.buffer, comm, status),
        }
    }

    #[inline(never)]
    fn exchange_slowly(&self, to: Destination, sent: &Buffer, from: Option<Source>, room: &Buffer) -> Result<Outcome> {
        let engine = self.engine();
        let copy = copy_if_replaced(sent, from, room)?;
        // SAFETY: the send ends before the copy is dropped.
        let copied = copy.as_ref().map(|copy| unsafe { copy.buffer() });
        // First, since a receive may copy at once, and the peer could do the same meanwhile.
        let send = engine.send(to.peer, to.envelope, copied.as_ref().unwrap_or(sent), Mode::Standard);
        let receive = from.map(|from| engine.receive(from.peer, from.envelope, room));
        if let Some(failure) = send.and_then(|send| engine.wait(send).failure) {
            receive.into_iter().for_each(|receive| engine.abandon(receive));
            return Err(failure.into());
        }
        Ok(receive.map_or_else(from_nobody, |receive| engine.wait(receive)))
    }

    pub fn begin_exchange(&self, send: Half<'_>, receive: Half<'_>, comm: CommHandle) -> Result<RequestHandle> {
        let (engine, comm) = (self.engine(), self.comm(comm)?);
        let (to, from) =
            (Destination::new(&comm, send.rank, send.tag)?, Source::new(&comm, receive.rank, receive.tag)?);
        let Some(to) = to.filter(|to| !engine.try_send(to.peer, to.envelope, send.buffer)) else {
            let stage = self.post_receive(from, receive.buffer);
            return self.register_request(Kind::Transfer(comm, Direction::Exchange), stage);
        };
        let copy = copy_if_replaced(send.buffer, from, receive.buffer)?;
        // SAFETY: the task keeps the copy until the send has ended or is abandoned.
        let copied = copy.as_ref().map(|copy| unsafe { copy.buffer() });
        let receive = from.map(|from| engine.receive(from.peer, from.envelope, receive.buffer));
        let send = engine.send(to.peer, to.envelope, copied.as_ref().unwrap_or(send.buffer), Mode::Standard);
        let exchange = Rc::new(Exchange { comm, send: Cell::new(send), receive: Cell::new(receive), _copy: copy });
        let task = engine.spawn(exchange.clone().finish(engine));
        self.register_operation(exchange, Stage::Running(task))
    }
}

impl Exchange {
    async fn finish(self: Rc<Self>, engine: &'static Engine) -> Outcome {
        let sent = if let Some(send) = self.send.get() { engine.completion(send).await } else { Outcome::DONE };
        self.send.set(None);
        if let Some(failure) = sent.failure {
            self.receive.take().into_iter().for_each(|receive| engine.abandon(receive));
            return Outcome::failed(failure);
        }
        let mut received = match self.receive.get() {
            Some(receive) => engine.completion(receive).await,
            None => from_nobody(),
        };
        self.receive.set(None);
        received.cancelled |= sent.cancelled;
        received.failure = received.failure.map(|failure| explain(failure, &self.comm).into());
        received
    }
}

impl Operation for Exchange {
    fn origin(&self) -> String {
        format!("{} on {}", Direction::Exchange.nonblocking_call(), self.comm)
    }

    fn owner(&self) -> Owner {
        self.comm.clone()
    }

    fn comm(&self) -> Option<&Comm> {
        Some(&self.comm)
    }

    fn cancel(&self, process: &Process, _task: Request) {
        [&self.send, &self.receive].into_iter().filter_map(Cell::get).for_each(|half| process.engine().cancel(half));
    }
}

fn copy_if_replaced(sent: &Buffer, from: Option<Source>, room: &Buffer) -> Result<Option<PackedCopy>> {
    (from.is_some() && std::ptr::eq(sent, room)).then(|| PackedCopy::of(sent)).transpose()
}

pub(crate) fn from_nobody() -> Outcome {
    let Status { source, tag, .. } = Status::FROM_NOBODY;
    Outcome { source, tag, ..Outcome::DONE }
}
