//! Completing one request.

use tutti_engine::{Awaited, Failure, Request};

use super::{COMPLETED, Entry, Kind, Stage};
use crate::check;
use crate::error::{Error, Result};
use crate::handle::RequestHandle;
use crate::process::Process;
use crate::status::{Status, StatusOut};

impl Process {
    #[inline(always)]
    pub fn wait(&self, handle: &mut RequestHandle, status: impl StatusOut) -> Result<()> {
        self.conclude_short(handle, status).map_or_else(|| self.block_and_conclude(handle, status), Ok)
    }

    #[inline(never)]
    fn block_and_conclude(&self, handle: &mut RequestHandle, status: impl StatusOut) -> Result<()> {
        match self.stage(*handle)? {
            Stage::Running(request) => self.engine().wait_for(request),
            Stage::Promised => self.await_fulfilment(*handle)?,
            _ => {}
        }
        self.conclude(handle, status)
    }

    /// `flag` is also set when the request has completed with an error.
    #[inline(always)]
    pub fn test(&self, handle: &mut RequestHandle, flag: &mut bool, status: impl StatusOut) -> Result<()> {
        self.stage(*handle)?;
        *flag = self.poll(|| self.is_settled(*handle));
        if *flag { self.conclude(handle, status) } else { Ok(()) }
    }

    /// Like [`Process::test`], but leaves the request as it is.
    pub fn request_status(&self, handle: RequestHandle, flag: &mut bool, status: impl StatusOut) -> Result<()> {
        self.stage(handle)?;
        *flag = self.poll(|| self.is_settled(handle));
        if *flag { self.inspect(handle, status) } else { Ok(()) }
    }

    /// Looks, and if need be makes progress and looks again.
    #[inline(always)]
    pub(crate) fn poll(&self, mut is_ready: impl FnMut() -> bool) -> bool {
        if is_ready() {
            return true;
        }
        self.engine().progress();
        is_ready() || {
            self.engine().poll_failed();
            false
        }
    }

    /// The null handle counts as inactive.
    #[inline(always)]
    pub(super) fn stage(&self, handle: RequestHandle) -> Result<Stage> {
        match handle {
            COMPLETED => Ok(Stage::Done),
            RequestHandle::NULL => Ok(Stage::Inactive),
            _ => self.requests.with(handle, Entry::stage),
        }
    }

    /// Whether a wait would return at once. It would for a handle that has gone bad, with that error.
    #[inline(always)]
    pub(super) fn is_settled(&self, handle: RequestHandle) -> bool {
        match self.stage(handle) {
            Ok(Stage::Running(request)) => self.engine().is_complete(request),
            Ok(Stage::Promised) => false,
            _ => true,
        }
    }

    #[cold]
    fn await_fulfilment(&self, handle: RequestHandle) -> Result<()> {
        Ok(self.engine().wait_on(|| Awaited::Outside("a generalized request"), || self.is_settled(handle))?)
    }

    /// Gives the result of a settled request, and frees it or makes it inactive.
    #[inline(always)]
    pub fn conclude(&self, handle: &mut RequestHandle, status: impl StatusOut) -> Result<()> {
        self.conclude_short(handle, status).map_or_else(|| self.conclude_other(handle, status), Ok)
    }

    /// The same for a request that has succeeded and needs nothing else. `None` means that nothing was done.
    #[inline(always)]
    pub fn conclude_short(&self, handle: &mut RequestHandle, status: impl StatusOut) -> Option<()> {
        if *handle == COMPLETED {
            status.set(&Status::EMPTY);
        } else {
            let engine = self.engine.get()?;
            let owner = self.requests.remove_with(
                *handle,
                #[inline(always)]
                |slot| {
                    let Some(Entry {
                        stage: Stage::Running(request),
                        kind: Kind::Transfer(comm, _) | Kind::Collective(comm, _),
                        is_plain: true,
                        ..
                    }) = slot
                    else {
                        return None;
                    };
                    status.set(&Status::of(&engine.take_success(*request)?));
                    // SAFETY: such an entry owns nothing else, and is forgotten, which saves a look at each field.
                    let owner = unsafe { std::ptr::read(comm) };
                    std::mem::forget(slot.take());
                    Some(owner)
                },
            );
            if owner.is_none() {
                return self.deactivate(*handle).map(|()| status.set(&Status::EMPTY));
            }
        }
        *handle = RequestHandle::NULL;
        Some(())
    }

    /// Concludes a persistent request that was complete at its start.
    #[inline(always)]
    fn deactivate(&self, handle: RequestHandle) -> Option<()> {
        self.requests.visit(handle, |entry| {
            let is_plain = entry.is_persistent && entry.companion.is_none() && !check::is_on();
            (entry.stage == Stage::Done && is_plain).then(|| entry.stage = Stage::Inactive)
        })
    }

    #[inline(never)]
    fn conclude_other(&self, handle: &mut RequestHandle, status: impl StatusOut) -> Result<()> {
        if handle.is_null() {
            status.set_empty();
            return Ok(());
        }
        let (stage, is_persistent) = self.requests.with_mut(*handle, |entry| {
            let stage = entry.stage;
            if entry.is_persistent {
                entry.stage = Stage::Inactive;
            }
            (stage, entry.is_persistent)
        })?;
        if check::is_on() {
            check::concluded(self, *handle, is_persistent);
        }
        let result = match stage {
            Stage::Running(request) => self.fetch(*handle, request).report(status),
            Stage::Done => (Status::EMPTY, Ok(())).report(status),
            Stage::FromNobody => (Status::FROM_NOBODY, Ok(())).report(status),
            _ => return self.conclude_rare(handle, stage, status),
        };
        if !is_persistent {
            self.requests.remove(std::mem::take(handle))?;
        }
        result
    }

    #[inline(never)]
    fn conclude_rare(&self, handle: &mut RequestHandle, stage: Stage, status: impl StatusOut) -> Result<()> {
        if let Some(generalized) = self.requests.with(*handle, Entry::generalized)? {
            let queried = generalized.query(self, status);
            return self.free_generalized(handle, &generalized).and(queried);
        }
        let (result, is_persistent) =
            self.requests.with_mut(*handle, |entry| (entry.result.take(), entry.is_persistent))?;
        if !is_persistent {
            self.requests.remove(std::mem::take(handle))?;
        }
        debug_assert_eq!(result.is_some(), stage == Stage::Inspected);
        let Some(result) = result else {
            status.set_empty();
            return Ok(());
        };
        result.report(status)
    }

    /// Gives the result of a settled request, and keeps it for the call that completes the request.
    pub fn inspect(&self, handle: RequestHandle, status: impl StatusOut) -> Result<()> {
        match self.stage(handle)? {
            Stage::Inactive => status.set_empty(),
            Stage::Done => status.set(&Status::EMPTY),
            Stage::FromNobody => status.set(&Status::FROM_NOBODY),
            Stage::Running(request) => {
                if check::is_on() {
                    check::completed(self, handle);
                }
                let result = Some(Box::new(self.fetch(handle, request)));
                self.requests.with_mut(handle, |entry| (entry.stage, entry.result) = (Stage::Inspected, result))?;
                return self.inspect(handle, status);
            }
            Stage::Inspected | Stage::Promised | Stage::Fulfilled => {
                return match self.requests.with(handle, |entry| (entry.result.clone(), entry.generalized()))? {
                    (Some(result), _) => result.report(status),
                    (None, generalized) => generalized.map_or(Ok(()), |generalized| generalized.query(self, status)),
                };
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn fetch(&self, handle: RequestHandle, request: Request) -> (Status, Result<()>) {
        let outcome = self.engine().take(request);
        self.tell_companion(handle, super::Companion::after_completion);
        (Status::of(&outcome), outcome.failure.map_or(Ok(()), |failure| Err(self.request_failed(handle, failure))))
    }

    #[cold]
    #[inline(never)]
    fn request_failed(&self, handle: RequestHandle, failure: Box<Failure>) -> Error {
        self.requests.with(handle, |entry| entry.explain(failure)).unwrap_or_else(|error| error)
    }
}

trait Report {
    fn report(self, out: impl StatusOut) -> Result<()>;
}

impl Report for (Status, Result<()>) {
    #[inline(always)]
    fn report(self, out: impl StatusOut) -> Result<()> {
        out.set(&self.0);
        self.1
    }
}
