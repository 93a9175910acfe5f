//! Requests for work that the program does itself.

use std::cell::Cell;
use std::rc::Rc;

use super::{COMPLETED, Entry, Kind, Stage};
use crate::error::{Class, Error, Result, SUCCESS};
use crate::handle::RequestHandle;
use crate::process::Process;
use crate::status::{Status, StatusOut};

/// The three callbacks run without the lock, and give an error code.
pub type QueryCallback = Box<dyn Fn(&mut Status) -> i32>;
pub type FreeCallback = Box<dyn Fn() -> i32>;
/// Takes whether the request is complete.
pub type CancelCallback = Box<dyn Fn(bool) -> i32>;

pub(crate) struct Generalized {
    query: QueryCallback,
    free: FreeCallback,
    cancel: CancelCallback,
    /// After `MPI_Request_free`, the handle stays valid for `MPI_Grequest_complete`.
    is_freed: Cell<bool>,
}

impl Generalized {
    pub(super) fn query(&self, process: &Process, out: impl StatusOut) -> Result<()> {
        let mut status = Status::EMPTY;
        let code = process.unlocked(|| (self.query)(&mut status));
        out.set(&status);
        check(code, "query")
    }

    pub(super) fn free(&self, process: &Process) -> Result<()> {
        check(process.unlocked(&self.free), "free")
    }

    pub(super) fn cancel(&self, process: &Process, is_complete: bool) -> Result<()> {
        check(process.unlocked(|| (self.cancel)(is_complete)), "cancel")
    }
}

fn check(code: i32, callback: &str) -> Result<()> {
    match code {
        SUCCESS => Ok(()),
        _ => Err(Error::from_code(code, format!("The {callback} function of a generalized request returned {code}."))),
    }
}

impl Process {
    pub fn start_generalized(
        &self,
        query: QueryCallback,
        free: FreeCallback,
        cancel: CancelCallback,
    ) -> Result<RequestHandle> {
        let generalized = Generalized { query, free, cancel, is_freed: Cell::new(false) };
        self.register_request(Kind::Generalized(Rc::new(generalized)), Stage::Promised)
    }

    pub fn complete_generalized(&self, handle: RequestHandle) -> Result<()> {
        const NOT_GENERALIZED: &str = "is not a generalized request";
        if handle == COMPLETED {
            return Err(Error::new(Class::Request, format!("The request {NOT_GENERALIZED}.")));
        }
        let generalized = self.requests.with_mut(handle, |entry| match entry.generalized() {
            Some(generalized) if entry.stage == Stage::Promised => {
                entry.stage = Stage::Fulfilled;
                Ok(generalized)
            }
            Some(_) => Err(entry.refusal("has been completed already")),
            None => Err(entry.refusal(NOT_GENERALIZED)),
        })??;
        self.engine().wake(self.engine().me());
        if generalized.is_freed.get() { self.free_generalized(&mut { handle }, &generalized) } else { Ok(()) }
    }

    pub(super) fn free_generalized(&self, handle: &mut RequestHandle, generalized: &Generalized) -> Result<()> {
        let was_freed = generalized.is_freed.replace(true);
        let freed = std::mem::take(handle);
        if self.requests.with(freed, Entry::stage)? == Stage::Promised {
            return if was_freed { Err(freed.invalid()) } else { Ok(()) };
        }
        self.requests.remove(freed)?;
        generalized.free(self)
    }
}
