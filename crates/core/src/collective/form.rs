//! The three ways to call a collective.

use std::fmt;
use std::rc::Rc;

use tutti_coll::{Collective, ShortMessage, Ticket};
use tutti_engine::{Engine, Failure, Outcome};

use crate::check;
use crate::comm::Comm;
use crate::error::{Class, Error, Result};
use crate::handle::{InfoHandle, RequestHandle};
use crate::process::Process;
use crate::request::{COMPLETED, Kind, Stage};

pub trait Form {
    type Output;

    fn launch(self, process: &Process, comm: Rc<Comm>, plan: impl Collective + 'static) -> Result<Self::Output>;
}

pub struct Blocking;

pub struct Nonblocking(pub &'static CallName);

/// Holds the hints, none of which changes anything.
pub struct Persistent(pub InfoHandle, pub &'static CallName);

/// Holds a handler's name, such as `ibcast`, and shows as the call's. A request keeps it for messages.
pub struct CallName(pub &'static str);

impl fmt::Display for CallName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (initial, rest) = self.0.split_at(1);
        write!(formatter, "MPI_{}{rest}", initial.to_ascii_uppercase())
    }
}

impl Form for Blocking {
    type Output = ();

    #[inline]
    fn launch(self, process: &Process, comm: Rc<Comm>, plan: impl Collective + 'static) -> Result<()> {
        comm.coll().run(process.engine(), comm.channel(), &plan).map_err(|failure| explain(*failure))
    }
}

impl Form for Nonblocking {
    type Output = RequestHandle;

    #[inline]
    fn launch(self, process: &Process, comm: Rc<Comm>, plan: impl Collective + 'static) -> Result<RequestHandle> {
        let (engine, ticket) = (process.engine(), Ticket::nonblocking(comm.channel()));
        if !check::is_on() && comm.coll().perform_briefly(engine, None, |shortcut| plan.attempt(shortcut)).is_some() {
            return Ok(COMPLETED);
        }
        let owner = comm.clone();
        let task =
            engine.spawn(async move { outcome(comm.coll().perform(engine, comm.channel(), ticket, &plan).await) });
        process.register_request(Kind::Collective(owner, self.0), Stage::Running(task))
    }
}

/// What a persistent request keeps between its starts.
struct Kept<P> {
    comm: Rc<Comm>,
    ticket: Ticket,
    plan: P,
}

impl<P> Drop for Kept<P> {
    fn drop(&mut self) {
        self.comm.coll().release(self.ticket);
    }
}

impl Form for Persistent {
    type Output = RequestHandle;

    fn launch(self, process: &Process, comm: Rc<Comm>, plan: impl Collective + 'static) -> Result<RequestHandle> {
        process.hints(self.0)?;
        let (engine, ticket): (&'static Engine, _) = (process.engine(), Ticket::persistent(comm.channel()));
        let kept = Rc::new(Kept { comm: comm.clone(), ticket, plan });
        let same = kept.clone();
        let attempt = move || same.comm.coll().perform_briefly(engine, Some(ticket), |it| same.plan.attempt(it));
        process.persistent_task(self.1, comm, attempt, move || {
            let kept = kept.clone();
            engine.spawn(async move {
                let Kept { comm, plan, .. } = &*kept;
                outcome(comm.coll().perform(engine, comm.channel(), ticket, plan).await)
            })
        })
    }
}

#[inline]
fn outcome(result: Result<(), Box<Failure>>) -> Outcome {
    result.map_or_else(|failure| Outcome::failed(explain(*failure).into()), |()| Outcome::DONE)
}

/// A collective's messages are not the user's, so mismatched lengths are told in terms of its arguments.
#[cold]
fn explain(failure: Failure) -> Error {
    const RULE: &str = "All ranks must pass counts and datatypes that describe the same data.";
    match failure {
        Failure::Truncated { source, sent, capacity, .. } => Error::new(
            Class::Truncate,
            format!("Rank {source} sent {sent} bytes where this rank's arguments allow {capacity}.\n{RULE}"),
        ),
        Failure::Task(cause) => match cause.downcast::<ShortMessage>() {
            Ok(short) => {
                let ShortMessage { source, sent, expected } = *short;
                let doubt = if sent == 0 { ", or the call has failed on that rank" } else { "" };
                let cause =
                    format!("Rank {source} sent {sent} bytes where this rank's arguments need {expected}{doubt}.");
                Error::new(Class::NotSame, format!("{cause}\n{RULE}"))
            }
            Err(cause) => Box::new(Failure::Task(cause)).into(),
        },
        failure => Box::new(failure).into(),
    }
}
