//! Requests: the object behind the handle.
//!
//! A request has a [`Stage`], which says how far it is, and a kind, which says what it does and keeps its owner alive.
//! The calls that complete requests look only at the stage, so a new kind is one more [`Operation`].

mod companion;
mod control;
mod freed;
mod generalized;
mod leaving;
mod many;
mod operation;
mod single;

use std::fmt;
use std::rc::Rc;

use tutti_engine::{Failure, Request};

pub use self::companion::Companion;
pub(crate) use self::freed::FreedReceives;
use self::generalized::Generalized;
pub use self::generalized::{CancelCallback, FreeCallback, QueryCallback};
pub(crate) use self::leaving::LeavingSends;
pub use self::many::{Found, Indices};
pub use self::operation::Operation;
use crate::collective::CallName;
use crate::comm::Comm;
use crate::errhandler::{ErrorOwner, Owner};
use crate::error::{Class, Error, Result};
use crate::handle::{RequestHandle, Table, kind};
use crate::p2p::{self, Direction, Plan};
use crate::process::Process;
use crate::session::Session;
use crate::status::Status;

/// Stands for every operation that was complete when it began. It is in no table.
pub const COMPLETED: RequestHandle = RequestHandle::from_raw(0x181);

pub type State = Table<kind::Request, Entry>;

pub struct Entry {
    stage: Stage,
    kind: Kind,
    is_persistent: bool,
    /// Completing it only frees it: it is neither persistent nor watched by `--check`.
    is_plain: bool,
    /// Present at [`Stage::Inspected`].
    result: Option<Box<(Status, Result<()>)>>,
    /// Boxed twice to keep the entry small.
    companion: Option<Box<Box<dyn Companion>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Persistent, and not started.
    Inactive,
    /// With the engine, where it may be complete already.
    Running(Request),
    /// Complete, with nothing to tell.
    Done,
    /// A receive from `MPI_PROC_NULL`.
    FromNobody,
    /// Complete, and `MPI_Request_get_status` has fetched the result from the engine.
    Inspected,
    /// A generalized request before `MPI_Grequest_complete`.
    Promised,
    /// A generalized request after it.
    Fulfilled,
}

pub(crate) enum Kind {
    Transfer(Rc<Comm>, Direction),
    PersistentTransfer(Rc<Plan>),
    /// Runs once, and cannot be cancelled.
    Task(Option<Owner>),
    Collective(Rc<Comm>, &'static CallName),
    Generalized(Rc<Generalized>),
    Other(Rc<dyn Operation>),
}

/// Gives up the requests that the program has left behind. No callback runs, and no buffer is touched again.
pub(crate) fn close(process: &Process) -> Result<()> {
    for entry in process.requests.drain() {
        process.withdraw(entry.stage);
    }
    Ok(())
}

/// The same for those of one session or, for `None`, of the world model. Other sessions may go on making progress.
pub(crate) fn close_session(process: &Process, session: Option<&Rc<Session>>) {
    process.freed_receives.give_up(process.engine(), session);
    for handle in process.requests.handles() {
        let owner = process.requests.with(handle, Entry::owner).ok().flatten();
        if owner.is_some_and(|owner| owner.belongs_to(session))
            && let Ok(entry) = process.requests.remove(handle)
        {
            process.withdraw(entry.stage);
        }
    }
}

impl From<Option<Request>> for Stage {
    #[inline(always)]
    fn from(request: Option<Request>) -> Self {
        request.map_or(Self::Done, Self::Running)
    }
}

impl Process {
    /// A handle for an operation that has begun. `None` means that it is complete.
    #[inline]
    pub fn track(&self, owner: Rc<impl ErrorOwner + 'static>, request: Option<Request>) -> Result<RequestHandle> {
        match request {
            Some(request) => self.register_request(Kind::Task(Some(owner)), Stage::Running(request)),
            None => Ok(COMPLETED),
        }
    }

    #[inline(always)]
    pub(crate) fn register_request(&self, kind: Kind, stage: Stage) -> Result<RequestHandle> {
        self.requests.insert(Entry::new(kind, stage)).inspect_err(|_| self.withdraw(stage))
    }

    /// For an operation that got no handle or loses it, so that the program takes its buffer back.
    #[cold]
    fn withdraw(&self, stage: Stage) {
        if let Stage::Running(request) = stage {
            self.engine().abandon(request);
        }
    }
}

impl Entry {
    /// The request is persistent if it begins inactive.
    #[inline(always)]
    pub(crate) fn new(kind: Kind, stage: Stage) -> Self {
        let is_persistent = stage == Stage::Inactive;
        Self { stage, kind, is_persistent, is_plain: !is_persistent, result: None, companion: None }
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub(crate) fn watch(&mut self) {
        self.is_plain = false;
    }

    /// `task` awaits what has been running so far.
    pub(crate) fn hand_over(&mut self, task: Request) {
        self.stage = Stage::Running(task);
    }

    pub fn operation(&self) -> Option<Rc<dyn Operation>> {
        if let Kind::Other(operation) = &self.kind { Some(operation.clone()) } else { None }
    }

    fn generalized(&self) -> Option<Rc<Generalized>> {
        if let Kind::Generalized(generalized) = &self.kind { Some(generalized.clone()) } else { None }
    }

    pub fn owner(&self) -> Option<Owner> {
        match &self.kind {
            Kind::Transfer(comm, _) | Kind::Collective(comm, _) => Some(comm.clone()),
            Kind::PersistentTransfer(plan) => Some(plan.comm.clone()),
            Kind::Task(owner) => owner.clone(),
            Kind::Generalized(_) => None,
            Kind::Other(operation) => Some(operation.owner()),
        }
    }

    /// The call that made it.
    pub fn origin(&self) -> String {
        match &self.kind {
            Kind::Transfer(_, direction) => direction.nonblocking_call().into(),
            Kind::PersistentTransfer(plan) => plan.call().into(),
            Kind::Task(_) => "a nonblocking call".into(),
            Kind::Collective(_, call) => call.to_string(),
            Kind::Generalized(_) => "MPI_Grequest_start".into(),
            Kind::Other(operation) => operation.origin(),
        }
    }

    /// For a call that does not suit this request. `why` goes on from "The request".
    #[cold]
    pub fn refusal(&self, why: &str) -> Error {
        self.own(Error::new(Class::Request, format!("The request, {self}, {why}.")))
    }

    #[cold]
    fn explain(&self, failure: Box<Failure>) -> Error {
        self.own(match &self.kind {
            Kind::Transfer(comm, _) => p2p::explain(failure, comm),
            Kind::PersistentTransfer(plan) => p2p::explain(failure, &plan.comm),
            _ => failure.into(),
        })
    }

    fn own(&self, error: Error) -> Error {
        match self.owner() {
            Some(owner) => error.raised_on(owner),
            None => error,
        }
    }
}

/// How messages refer to a request.
impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "from {}", self.origin())?;
        match &self.kind {
            Kind::Transfer(comm, _) | Kind::Collective(comm, _) => write!(formatter, " on {comm}"),
            Kind::PersistentTransfer(plan) => write!(formatter, " on {}", plan.comm),
            _ => Ok(()),
        }
    }
}
