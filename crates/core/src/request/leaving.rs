//! Buffered and freed sends, by communicator, so that the end of one session does not wait for those of another.

use std::cell::RefCell;
use std::collections::HashSet;

use tutti_engine::{Context, Engine, Request};

use crate::comm::Comm;
use crate::error::Result;
use crate::handle::SessionHandle;

struct Leaving {
    request: Request,
    context: Context,
    /// `None` in the world model.
    session: Option<SessionHandle>,
}

/// A detached request that is not noted here is waited for by every drain.
#[derive(Default)]
pub(crate) struct LeavingSends(RefCell<Vec<Leaving>>);

impl LeavingSends {
    pub fn note(&self, engine: &Engine, request: Request, comm: &Comm) {
        let mut sends = self.0.borrow_mut();
        sweep_if_full(&mut sends, |send| engine.is_complete(send.request));
        let session = comm.session.as_ref().map(|session| session.handle);
        sends.push(Leaving { request, context: comm.channel().context(), session });
    }

    /// `None` stands for the world model.
    pub fn drain_session(&self, engine: &Engine, session: Option<SessionHandle>) -> Result<()> {
        self.drain(engine, |send| send.session == session)
    }

    pub fn drain_comm(&self, engine: &Engine, comm: &Comm) -> Result<()> {
        self.drain(engine, |send| send.context == comm.channel().context())
    }

    fn drain(&self, engine: &Engine, is_own: impl Fn(&Leaving) -> bool) -> Result<()> {
        let others: HashSet<_> = self.0.borrow().iter().filter(|send| !is_own(send)).map(|send| send.request).collect();
        Ok(engine.drain_except(|request| others.contains(&request))?)
    }
}

pub(super) fn sweep_if_full<T>(notes: &mut Vec<T>, is_over: impl Fn(&T) -> bool) {
    if notes.len() == notes.capacity() {
        notes.retain(|note| !is_over(note));
        // So that the next sweep is as many notes away as it has entries to look at.
        notes.reserve(notes.len());
    }
}
