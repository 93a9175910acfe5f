//! Buffered sends, and the buffers that programs attach for them.
//!
//! An attached buffer is a quota: the copies live on the heap, and its size limits their sum. So it cannot fragment,
//! and a communicator can be freed, or the buffer's memory reused, while messages are still leaving.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::{Rc, Weak};

use tutti_datatype::Buffer;
use tutti_engine::{Awaited, Failure, Mode, Outcome, Request};

use super::copy::PackedCopy;
use super::route::Destination;
use crate::comm::Comm;
use crate::errhandler::Owner;
use crate::error::{Class, Error, Result};
use crate::handle::{RequestHandle, SessionHandle};
use crate::process::Process;
use crate::request::{COMPLETED, Kind, Stage};
use crate::session::Session;

/// What a program attaches.
#[derive(Clone, Copy)]
pub enum Space {
    Automatic,
    Given { address: *mut u8, size: i64 },
}

/// What a buffer is attached to.
pub enum Holder {
    Process,
    Session(Rc<Session>),
    Comm(Rc<Comm>),
}

#[derive(Default)]
pub(crate) struct Attachment(RefCell<Option<Rc<Pool>>>);

#[derive(Default)]
pub(super) struct Buffers {
    of_process: Attachment,
    /// Also those of freed communicators, for as long as their messages are leaving.
    all: RefCell<Vec<Weak<Pool>>>,
}

struct Pool {
    space: Space,
    /// `None` in the world model.
    session: Option<SessionHandle>,
    used: Cell<usize>,
    /// Messages are numbered, so that a flush waits only for those that came before it.
    next: Cell<u64>,
    leaving: RefCell<BTreeSet<u64>>,
    /// The first send that failed since the last flush.
    failure: Cell<Option<Box<Failure>>>,
}

/// Waits for the buffered sends of a session or, for `None`, of the world model.
pub(crate) fn flush(process: &Process, session: Option<&Rc<Session>>) -> Result<()> {
    let (buffers, session) = (&process.p2p.buffers, session.map(|session| session.handle));
    let pools: Vec<_> = buffers.all.borrow().iter().filter_map(Weak::upgrade).collect();
    if session.is_none() {
        buffers.of_process.0.take();
    }
    pools.iter().filter(|pool| pool.session == session).map(|pool| pool.flush(process)).fold(Ok(()), Result::and)
}

impl Buffers {
    pub fn clear(&self) {
        self.of_process.0.take();
        self.all.take();
    }
}

impl Attachment {
    fn pool(&self) -> Option<Rc<Pool>> {
        self.0.borrow().clone()
    }
}

impl Holder {
    fn attachment<'a>(&'a self, process: &'a Process) -> &'a Attachment {
        match self {
            Self::Process => &process.p2p.buffers.of_process,
            Self::Session(session) => &session.send_buffer,
            Self::Comm(comm) => &comm.send_buffer,
        }
    }

    fn session(&self) -> Option<SessionHandle> {
        match self {
            Self::Process => None,
            Self::Session(session) => Some(session.handle),
            Self::Comm(comm) => comm.session.as_ref().map(|session| session.handle),
        }
    }

    fn owner(self) -> Option<Owner> {
        match self {
            Self::Process => None,
            Self::Session(session) => Some(session),
            Self::Comm(comm) => Some(comm),
        }
    }
}

impl Process {
    pub fn attach_buffer(&self, holder: &Holder, space: Space) -> Result<()> {
        match space {
            Space::Given { size, .. } if size < 0 => {
                return Err(Error::new(Class::Arg, format!("The size is {size}; it must not be negative.")));
            }
            Space::Given { address, size } if size > 0 && address.is_null() => {
                return Err(Error::new(Class::Buffer, format!("The buffer of {size} bytes is null.")));
            }
            _ => {}
        }
        let attachment = holder.attachment(self);
        if attachment.pool().is_some() {
            return Err(Error::new(Class::Buffer, "A buffer is attached already. Detach it first."));
        }
        let pool = Rc::new(Pool::new(space, holder.session()));
        let mut all = self.p2p.buffers.all.borrow_mut();
        all.retain(|pool| pool.strong_count() > 0);
        all.push(Rc::downgrade(&pool));
        attachment.0.replace(Some(pool));
        Ok(())
    }

    /// Gives what was attached, even if one of its messages has failed. With no buffer, that is one of no bytes.
    pub fn detach_buffer(&self, holder: &Holder) -> (Space, Result<()>) {
        match holder.attachment(self).0.take() {
            Some(pool) => (pool.space, pool.flush(self)),
            None => (Space::Given { address: std::ptr::null_mut(), size: 0 }, Ok(())),
        }
    }

    pub fn flush_buffer(&self, holder: &Holder) -> Result<()> {
        holder.attachment(self).pool().map_or(Ok(()), |pool| pool.flush(self))
    }

    pub fn begin_flush_buffer(&self, holder: Holder) -> Result<RequestHandle> {
        let Some(pool) = holder.attachment(self).pool() else { return Ok(COMPLETED) };
        let (engine, end) = (self.engine(), pool.next.get());
        let task = engine.spawn(async move {
            let watched = pool.clone();
            engine.until(move || watched.has_sent_all_before(end)).await;
            pool.failure.take().map_or(Outcome::DONE, Outcome::failed)
        });
        self.register_request(Kind::Task(holder.owner()), Stage::Running(task))
    }

    /// The communicator's buffer, or else its session's, or else the process's.
    #[inline]
    fn pool_with_room(&self, comm: &Comm, len: usize) -> Result<Rc<Pool>> {
        let pool = comm.send_buffer.pool().or_else(|| comm.session.as_ref()?.send_buffer.pool());
        let pool = pool.or_else(|| self.p2p.buffers.of_process.pool()).ok_or_else(|| {
            let cause = format!("No buffer is attached for a buffered send on {comm}. Call MPI_Buffer_attach first.");
            Error::new(Class::Buffer, cause)
        })?;
        if self.poll(|| len <= pool.room()) { Ok(pool) } else { Err(pool.overflow(len)) }
    }

    /// For a message of `len` bytes that `send` copies and sends in a way of its own.
    pub(crate) fn send_buffered_by(
        &self,
        comm: &Comm,
        len: usize,
        send: impl FnOnce() -> Result<Request>,
    ) -> Result<()> {
        self.pool_with_room(comm, len)?.hold(self, comm, len, send()?, None);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn send_buffered(&self, comm: &Comm, to: Destination, buffer: &Buffer) -> Result<()> {
        let (engine, len) = (self.engine(), buffer.len());
        let pool = self.pool_with_room(comm, len)?;
        if engine.try_send(to.peer, to.envelope, buffer) {
            return Ok(());
        }
        let copy = PackedCopy::of(buffer)?;
        // SAFETY: the task keeps the copy until the send has ended.
        let Some(send) = engine.send(to.peer, to.envelope, &unsafe { copy.buffer() }, Mode::Standard) else {
            return Ok(());
        };
        pool.hold(self, comm, len, send, Some(copy));
        Ok(())
    }
}

impl Pool {
    fn new(space: Space, session: Option<SessionHandle>) -> Self {
        let (used, next, leaving, failure) = Default::default();
        Self { space, session, used, next, leaving, failure }
    }

    fn room(&self) -> usize {
        match self.space {
            Space::Automatic => usize::MAX,
            Space::Given { size, .. } => size as usize - self.used.get(),
        }
    }

    /// Counts `len` bytes as used, and keeps the copy, until `send` has ended.
    fn hold(self: Rc<Self>, process: &Process, comm: &Comm, len: usize, send: Request, copy: Option<PackedCopy>) {
        let (engine, number) = (process.engine(), self.admit(len));
        let task = engine.spawn(async move {
            let outcome = engine.completion(send).await;
            drop(copy);
            self.release(number, len, outcome.failure);
            Outcome::DONE
        });
        engine.detach(task);
        process.leaving_sends.note(engine, task, comm);
    }

    fn admit(&self, len: usize) -> u64 {
        let number = self.next.replace(self.next.get() + 1);
        self.used.update(|used| used + len);
        self.leaving.borrow_mut().insert(number);
        number
    }

    fn release(&self, number: u64, len: usize, failure: Option<Box<Failure>>) {
        self.used.update(|used| used - len);
        self.leaving.borrow_mut().remove(&number);
        self.failure.set(self.failure.take().or(failure));
    }

    fn has_sent_all_before(&self, end: u64) -> bool {
        self.leaving.borrow().first().is_none_or(|&oldest| oldest >= end)
    }

    fn flush(&self, process: &Process) -> Result<()> {
        let end = self.next.get();
        process.engine().wait_on(|| Awaited::DetachedSends, || self.has_sent_all_before(end))?;
        self.failure.take().map_or(Ok(()), |failure| Err(failure.into()))
    }

    #[cold]
    fn overflow(&self, len: usize) -> Error {
        let (room, used) = (self.room(), self.used.get());
        Error::new(
            Class::Buffer,
            format!(
                "The message has {len} bytes. The attached buffer has {room} free, and {used} in messages that wait \
                 for their receives.\nAttach a larger buffer, or MPI_BUFFER_AUTOMATIC."
            ),
        )
    }
}
