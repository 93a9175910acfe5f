//! Looking at a message before receiving it.

use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{Message, Outcome, Request};

use super::route::Source;
use super::{Direction, explain};
use crate::check;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::handle::{CommHandle, MessageHandle, RequestHandle};
use crate::process::Process;
use crate::request::{Kind, Stage};
use crate::status::{Status, StatusOut};

/// A message that only its handle can receive.
pub(crate) struct Claimed {
    pub comm: Rc<Comm>,
    message: Message,
}

pub(crate) fn discard_claimed(process: &Process, is_closing: impl Fn(&Comm) -> bool) {
    let messages = &process.p2p.messages;
    let is_doomed = |&handle: &MessageHandle| messages.with(handle, |it| is_closing(&it.comm)).unwrap_or(false);
    for claimed in messages.handles().into_iter().filter(is_doomed).filter_map(|handle| messages.remove(handle).ok()) {
        process.engine().discard(claimed.message);
    }
}

#[inline(always)]
fn status_of(found: &Outcome) -> Status {
    Status { len: check::without_header(found.len), ..Status::of(found) }
}

impl Process {
    /// `None` if there is no such message yet and the call does not block.
    #[inline]
    pub fn probe(&self, rank: i32, tag: i32, comm: CommHandle, blocks: bool) -> Result<Option<Status>> {
        let Some(from) = self.source(comm, rank, tag)? else { return Ok(Some(Status::FROM_NOBODY)) };
        Ok(self.look_for(from, blocks, || self.engine().probe(from.envelope))?.as_ref().map(status_of))
    }

    /// Like [`Process::probe`], and takes the message out of matching.
    #[inline]
    pub fn claim(
        &self,
        rank: i32,
        tag: i32,
        comm: CommHandle,
        blocks: bool,
    ) -> Result<Option<(MessageHandle, Status)>> {
        let comm = self.comm(comm)?;
        let Some(from) = Source::new(&comm, rank, tag)? else {
            return Ok(Some((MessageHandle::NO_PROC, Status::FROM_NOBODY)));
        };
        let Some(message) = self.look_for(from, blocks, || self.engine().claim(from.envelope))? else {
            return Ok(None);
        };
        let status = status_of(&message.outcome());
        Ok(Some((self.p2p.messages.insert(Claimed { comm, message })?, status)))
    }

    #[inline(always)]
    fn look_for<T>(&self, from: Source, blocks: bool, look: impl Fn() -> Option<T>) -> Result<Option<T>> {
        let mut found = None;
        let mut is_found = || {
            found = look();
            found.is_some()
        };
        if blocks {
            while !is_found() {
                self.engine().await_arrival(from.peer, from.envelope)?;
            }
        } else {
            self.poll(is_found);
        }
        Ok(found)
    }

    /// Gives an error in another argument of a matched receive to the message's communicator.
    #[cold]
    pub fn raised_on_message(&self, error: Error, message: MessageHandle) -> Error {
        match self.p2p.messages.with(message, |claimed| claimed.comm.clone()) {
            Ok(comm) => error.raised_on(comm),
            Err(_) => error,
        }
    }

    #[inline]
    pub fn receive_claimed(&self, buffer: &Buffer, message: &mut MessageHandle, status: impl StatusOut) -> Result<()> {
        let Some((comm, request)) = self.post_claimed(buffer, message)? else {
            status.set(&Status::FROM_NOBODY);
            return Ok(());
        };
        let outcome = self.engine().wait(request);
        status.set(&Status::of(&outcome));
        outcome.failure.map_or(Ok(()), |failure| Err(explain(failure, &comm).raised_on(comm)))
    }

    pub fn begin_receive_claimed(&self, buffer: &Buffer, message: &mut MessageHandle) -> Result<RequestHandle> {
        match self.post_claimed(buffer, message)? {
            Some((comm, request)) => {
                self.register_request(Kind::Transfer(comm, Direction::MatchedReceive), Stage::Running(request))
            }
            None => self.register_request(Kind::Task(None), Stage::FromNobody),
        }
    }

    /// `None` for `MPI_MESSAGE_NO_PROC`.
    #[inline]
    pub(crate) fn post_claimed(
        &self,
        buffer: &Buffer,
        handle: &mut MessageHandle,
    ) -> Result<Option<(Rc<Comm>, Request)>> {
        let claimed = (*handle != MessageHandle::NO_PROC).then(|| self.p2p.messages.remove(*handle)).transpose()?;
        *handle = MessageHandle::NULL;
        Ok(claimed.map(|Claimed { comm, message }| (comm, self.engine().receive_claimed(message, buffer))))
    }
}
