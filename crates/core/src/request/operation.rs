//! Kinds of request that other modules define.

use std::any::Any;
use std::rc::Rc;

use tutti_engine::Request;

use super::{Kind, Stage};
use crate::collective::CallName;
use crate::comm::Comm;
use crate::errhandler::{ErrorOwner, Owner};
use crate::error::Result;
use crate::handle::RequestHandle;
use crate::process::Process;

/// What a request does. Its own calls get it back from [`Entry::operation`](super::Entry::operation) as `Any`.
pub trait Operation: Any {
    /// The call that made it, for messages.
    fn origin(&self) -> String;

    fn owner(&self) -> Owner;

    /// The communicator, for a transfer that may go on after its request is freed.
    fn comm(&self) -> Option<&Comm> {
        None
    }

    /// Called only on a request that was registered as [`Stage::Inactive`].
    fn start(&self, _process: &Process) -> Result<Stage> {
        Ok(Stage::Done)
    }

    /// Tries to do all that a start would, with no handle, callback or wait. After `None`, `start` is called.
    fn run_briefly(&self) -> Option<()> {
        None
    }

    /// Whether it is an error to free or cancel the request while it runs.
    fn must_complete(&self) -> bool {
        false
    }

    fn cancel(&self, process: &Process, running: Request) {
        process.engine().cancel(running);
    }
}

struct PersistentTask<A, F> {
    call: &'static CallName,
    owner: Owner,
    attempt: A,
    spawn: F,
}

impl<A: Fn() -> Option<()> + 'static, F: Fn() -> Request + 'static> Operation for PersistentTask<A, F> {
    fn origin(&self) -> String {
        self.call.to_string()
    }

    fn owner(&self) -> Owner {
        self.owner.clone()
    }

    fn start(&self, _process: &Process) -> Result<Stage> {
        Ok(self.run_briefly().map_or_else(|| Stage::Running((self.spawn)()), |()| Stage::Done))
    }

    fn run_briefly(&self) -> Option<()> {
        (self.attempt)()
    }
}

impl Process {
    /// The request is persistent if `stage` is [`Stage::Inactive`].
    pub fn register_operation(&self, operation: Rc<dyn Operation>, stage: Stage) -> Result<RequestHandle> {
        self.register_request(Kind::Other(operation), stage)
    }

    /// A persistent request that calls `spawn` at each start, unless `attempt` has done it all.
    pub fn persistent_task(
        &self,
        call: &'static CallName,
        owner: Rc<impl ErrorOwner + 'static>,
        attempt: impl Fn() -> Option<()> + 'static,
        spawn: impl Fn() -> Request + 'static,
    ) -> Result<RequestHandle> {
        self.register_operation(Rc::new(PersistentTask { call, owner, attempt, spawn }), Stage::Inactive)
    }
}
