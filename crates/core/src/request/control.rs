//! Starting, cancelling and freeing a request.

use super::{COMPLETED, Companion, Entry, Kind, Stage};
use crate::check;
use crate::error::{Class, Error, Result};
use crate::handle::RequestHandle;
use crate::p2p::Direction;
use crate::process::Process;

impl Process {
    #[inline(always)]
    pub fn start_request(&self, handle: RequestHandle) -> Result<()> {
        let plan = |entry: &Entry| match (&entry.kind, entry.stage) {
            (Kind::PersistentTransfer(plan), Stage::Inactive) => Some(plan.clone()),
            _ => None,
        };
        let stage = match self.requests.with(handle, plan) {
            Ok(Some(plan)) => plan.start(self)?,
            _ => self.start_other(handle)?,
        };
        self.requests.with_mut(handle, |entry| entry.stage = stage)
    }

    /// Starts a persistent request if that completes it. After `None`, it must be started as usual.
    #[inline(always)]
    pub fn start_short(&self, handle: RequestHandle) -> Option<()> {
        self.requests.visit(
            handle,
            #[inline(always)]
            |entry| match entry {
                Entry { stage: stage @ Stage::Inactive, kind: Kind::Other(operation), companion: None, .. } => {
                    operation.run_briefly().map(|()| *stage = Stage::Done)
                }
                _ => None,
            },
        )
    }

    #[inline(never)]
    fn start_other(&self, handle: RequestHandle) -> Result<Stage> {
        const NOT_PERSISTENT: &str = "is not persistent. Only a request from a call that ends in _init can be started";
        if handle == COMPLETED {
            return Err(Error::new(Class::Request, format!("The request {NOT_PERSISTENT}.")));
        }
        let operation = self.requests.with(handle, |entry| match (&entry.kind, entry.stage) {
            (Kind::Other(operation), Stage::Inactive) => Ok(operation.clone()),
            _ if entry.is_persistent => Err(entry.refusal("is still active. Complete it with MPI_Wait or MPI_Test")),
            _ => Err(entry.refusal(NOT_PERSISTENT)),
        })??;
        self.tell_companion(handle, Companion::before_start);
        let stage = operation.start(self).map_err(|error| error.raised_on(operation.owner()))?;
        if stage == Stage::Done {
            self.tell_companion(handle, Companion::after_completion);
        }
        if check::is_on() {
            check::started(self, handle);
        }
        Ok(stage)
    }

    /// Local. The request must still be completed, and its status then tells whether this worked.
    pub fn cancel_request(&self, handle: RequestHandle) -> Result<()> {
        if handle == COMPLETED {
            return Ok(());
        }
        self.requests.with(handle, |entry| entry.check_may_leave("cancelled"))??;
        match self.requests.with(handle, |entry| (entry.stage, entry.generalized(), entry.operation()))? {
            (stage, Some(generalized), _) => return generalized.cancel(self, stage == Stage::Fulfilled),
            (Stage::Running(request), _, Some(operation)) => operation.cancel(self, request),
            (Stage::Running(request), ..) => self.engine().cancel(request),
            _ => {}
        }
        Ok(())
    }

    /// An active operation goes on without its handle.
    pub fn free_request(&self, handle: &mut RequestHandle) -> Result<()> {
        if *handle != COMPLETED {
            if let Some(generalized) = self.requests.with(*handle, Entry::generalized)? {
                return self.free_generalized(handle, &generalized);
            }
            self.requests.with(*handle, |entry| entry.check_may_leave("freed"))??;
            if check::is_on() {
                check::freed(self, *handle);
            }
            let entry = self.requests.remove(*handle)?;
            if let Stage::Running(request) = entry.stage {
                self.engine().detach(request);
                self.freed_receives.note(self.engine(), request, &entry.kind);
                let comm = match &entry.kind {
                    Kind::Transfer(comm, Direction::Send(_)) => Some(&**comm),
                    Kind::PersistentTransfer(plan) => Some(&*plan.comm),
                    Kind::Other(operation) => operation.comm(),
                    _ => None,
                };
                comm.inspect(|comm| self.leaving_sends.note(self.engine(), request, comm));
                // The operation goes on in the companion's memory.
                std::mem::forget(entry.companion);
            }
        }
        *handle = RequestHandle::NULL;
        Ok(())
    }
}

impl Entry {
    fn check_may_leave(&self, how: &str) -> Result<()> {
        match (&self.kind, self.stage) {
            (Kind::Other(operation), Stage::Running(_)) if operation.must_complete() => {
                Err(self.refusal(&format!("cannot be {how} while it is active. Complete it with MPI_Wait or MPI_Test")))
            }
            _ => Ok(()),
        }
    }
}
