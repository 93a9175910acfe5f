//! Sends and receives, blocking and nonblocking.

use tutti_datatype::Buffer;
use tutti_engine::{Failure, Mode, Outcome, Request};

use super::route::{Destination, Source};
use super::{Direction, SendMode, explain};
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::handle::{CommHandle, RequestHandle};
use crate::process::Process;
use crate::request::{COMPLETED, Kind, Stage};
use crate::status::{Status, StatusOut};

impl SendMode {
    #[inline(always)]
    fn in_engine(self) -> Mode {
        if self == Self::Synchronous { Mode::Synchronous } else { Mode::Standard }
    }
}

impl Process {
    #[inline(always)]
    pub fn send(&self, buffer: &Buffer, rank: i32, tag: i32, comm: CommHandle, mode: SendMode) -> Result<()> {
        let Some(to) = self.destination(comm, rank, tag)? else { return Ok(()) };
        if mode == SendMode::Buffered {
            return self.send_buffered(&*self.comm(comm)?, to, buffer);
        }
        Ok(self.engine().send_blocking(to.peer, to.envelope, buffer, mode.in_engine())?)
    }

    #[inline(always)]
    pub fn receive(
        &self,
        buffer: &Buffer,
        rank: i32,
        tag: i32,
        comm: CommHandle,
        status: impl StatusOut,
    ) -> Result<()> {
        let from = self.source(comm, rank, tag)?;
        self.receive_from(from, buffer, comm, status)
    }

    #[inline(always)]
    pub fn begin_send(
        &self,
        buffer: &Buffer,
        rank: i32,
        tag: i32,
        comm: CommHandle,
        mode: SendMode,
    ) -> Result<RequestHandle> {
        let Some(to) = self.destination(comm, rank, tag)? else { return Ok(COMPLETED) };
        if mode == SendMode::Buffered {
            return self.send_buffered(&*self.comm(comm)?, to, buffer).map(|()| COMPLETED);
        }
        match self.engine().send(to.peer, to.envelope, buffer, mode.in_engine()) {
            Some(request) => {
                self.register_request(Kind::Transfer(self.comm(comm)?, Direction::Send(mode)), Stage::Running(request))
            }
            None => Ok(COMPLETED),
        }
    }

    #[inline(always)]
    pub fn begin_receive(&self, buffer: &Buffer, rank: i32, tag: i32, comm: CommHandle) -> Result<RequestHandle> {
        let comm = self.comm(comm)?;
        let stage = self.post_receive(Source::new(&comm, rank, tag)?, buffer);
        self.register_request(Kind::Transfer(comm, Direction::Receive), stage)
    }

    #[inline(always)]
    pub(super) fn destination(&self, comm: CommHandle, rank: i32, tag: i32) -> Result<Option<Destination>> {
        // SAFETY: the lock is held throughout.
        Destination::new(unsafe { self.comms.peek(comm) }?, rank, tag)
    }

    #[inline(always)]
    pub(super) fn source(&self, comm: CommHandle, rank: i32, tag: i32) -> Result<Option<Source>> {
        // SAFETY: the lock is held throughout.
        Source::new(unsafe { self.comms.peek(comm) }?, rank, tag)
    }

    #[inline(always)]
    pub(super) fn post_send(
        &self,
        comm: &Comm,
        to: Option<Destination>,
        buffer: &Buffer,
        mode: SendMode,
    ) -> Result<Option<Request>> {
        match to {
            None => Ok(None),
            Some(to) if mode == SendMode::Buffered => self.send_buffered(comm, to, buffer).map(|()| None),
            Some(to) => Ok(self.engine().send(to.peer, to.envelope, buffer, mode.in_engine())),
        }
    }

    #[inline(always)]
    pub(super) fn post_receive(&self, from: Option<Source>, buffer: &Buffer) -> Stage {
        match from {
            Some(from) => Stage::Running(self.engine().receive(from.peer, from.envelope, buffer)),
            None => Stage::FromNobody,
        }
    }

    #[inline(always)]
    pub(super) fn receive_from(
        &self,
        from: Option<Source>,
        buffer: &Buffer,
        comm: CommHandle,
        status: impl StatusOut,
    ) -> Result<()> {
        let Some(from) = from else {
            status.set(&Status::FROM_NOBODY);
            return Ok(());
        };
        self.received(self.engine().receive_blocking(from.peer, from.envelope, buffer), comm, status)
    }

    #[inline(always)]
    pub(super) fn received(&self, outcome: Outcome, comm: CommHandle, status: impl StatusOut) -> Result<()> {
        status.set(&Status::of(&outcome));
        outcome.failure.map_or(Ok(()), |failure| Err(self.receive_failed(failure, comm)))
    }

    #[cold]
    #[inline(never)]
    fn receive_failed(&self, failure: Box<Failure>, comm: CommHandle) -> Error {
        match self.comm(comm) {
            Ok(comm) => explain(failure, &comm),
            Err(_) => failure.into(),
        }
    }
}
