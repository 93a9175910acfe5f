//! Completing any, some or all of an array of requests.
//!
//! A bad handle fails the call before any request is touched. `statuses` gives the status for an index.

use tutti_engine::Awaited;

use super::Stage;
use crate::error::{Class, Error, Result, SUCCESS};
use crate::handle::RequestHandle;
use crate::process::Process;
use crate::status::StatusOut;

pub type Indices = smallvec::SmallVec<[usize; 32]>;

/// What a search for complete requests came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found<T> {
    /// Every request is null or inactive.
    NoneActive,
    NoneYet,
    Complete(T),
}

impl Process {
    /// After a failure it waits no longer, since the others may depend on what the program does about that.
    #[inline(always)]
    pub fn wait_all<S: StatusOut>(&self, handles: &mut [RequestHandle], statuses: impl Fn(usize) -> S) -> Result<()> {
        self.count_active(handles)?;
        for index in 0..handles.len() {
            if let Err(error) = self.wait(&mut handles[index], statuses(index)) {
                return Err(self.give_up_waiting(handles, &statuses, index, error));
            }
            // The standard leaves it unset, but MPICH and Open MPI set it, and programs read it.
            statuses(index).set_error(SUCCESS);
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn give_up_waiting<S: StatusOut>(
        &self,
        handles: &mut [RequestHandle],
        statuses: impl Fn(usize) -> S,
        failed: usize,
        error: Error,
    ) -> Error {
        self.engine().progress();
        let error = first_failure(&statuses, failed, failed, &error);
        for (index, handle) in handles.iter_mut().enumerate().skip(failed + 1) {
            let code = match self.is_settled(*handle) {
                true => code_of(&self.conclude(handle, statuses(index))),
                false => Class::Pending.code(),
            };
            statuses(index).set_error(code);
        }
        error
    }

    #[inline]
    pub fn test_all<S: StatusOut>(
        &self,
        handles: &mut [RequestHandle],
        flag: &mut bool,
        statuses: impl Fn(usize) -> S,
    ) -> Result<()> {
        *flag = self.poll_all(handles)?;
        let indices = 0..if *flag { handles.len() } else { 0 };
        report_each(indices, statuses, |index, status| self.conclude(&mut handles[index], status))
    }

    pub fn status_of_all<S: StatusOut>(
        &self,
        handles: &[RequestHandle],
        flag: &mut bool,
        statuses: impl Fn(usize) -> S,
    ) -> Result<()> {
        *flag = self.poll_all(handles)?;
        let indices = 0..if *flag { handles.len() } else { 0 };
        report_each(indices, statuses, |index, status| self.inspect(handles[index], status))
    }

    /// The first complete request. Pass it to [`Process::conclude`] or [`Process::inspect`].
    #[inline]
    pub fn find_complete(&self, handles: &[RequestHandle], blocks: bool) -> Result<Found<usize>> {
        if self.count_active(handles)? == 0 {
            return Ok(Found::NoneActive);
        }
        let mut found = None;
        let search = || {
            found = handles.iter().position(|&handle| self.has_completed(handle));
            found.is_some()
        };
        if blocks {
            let running =
                |&handle| if let Ok(Stage::Running(request)) = self.stage(handle) { Some(request) } else { None };
            self.engine().wait_on(|| Awaited::Requests(handles.iter().filter_map(running).collect()), search)?;
        } else {
            self.poll(search);
        }
        Ok(found.map_or(Found::NoneYet, Found::Complete))
    }

    /// The indices of all complete requests.
    #[inline]
    pub fn find_all_complete(&self, handles: &[RequestHandle], blocks: bool) -> Result<Found<Indices>> {
        // Or a program that keeps adding requests which complete at once would starve the others.
        self.engine().progress();
        Ok(match self.find_complete(handles, blocks)? {
            Found::NoneActive => Found::NoneActive,
            Found::NoneYet => Found::NoneYet,
            Found::Complete(first) => {
                Found::Complete((first..handles.len()).filter(|&index| self.has_completed(handles[index])).collect())
            }
        })
    }

    /// The statuses are in the order of `indices`.
    #[inline]
    pub fn conclude_some<S: StatusOut>(
        &self,
        handles: &mut [RequestHandle],
        indices: &[usize],
        statuses: impl Fn(usize) -> S,
    ) -> Result<()> {
        report_each(indices.iter().copied(), statuses, |index, status| self.conclude(&mut handles[index], status))
    }

    pub fn inspect_some<S: StatusOut>(
        &self,
        handles: &[RequestHandle],
        indices: &[usize],
        statuses: impl Fn(usize) -> S,
    ) -> Result<()> {
        report_each(indices.iter().copied(), statuses, |index, status| self.inspect(handles[index], status))
    }

    #[inline]
    fn poll_all(&self, handles: &[RequestHandle]) -> Result<bool> {
        self.count_active(handles)?;
        Ok(self.poll(|| handles.iter().all(|&handle| self.is_settled(handle))))
    }

    #[inline(always)]
    fn count_active(&self, handles: &[RequestHandle]) -> Result<usize> {
        let mut active = 0;
        for (index, &handle) in handles.iter().enumerate() {
            match self.stage(handle) {
                Ok(stage) => active += usize::from(!matches!(stage, Stage::Inactive)),
                Err(error) => return Err(at_index(index, &error)),
            }
        }
        Ok(active)
    }

    #[inline(always)]
    fn has_completed(&self, handle: RequestHandle) -> bool {
        match self.stage(handle) {
            Ok(Stage::Running(request)) => self.engine().is_complete(request),
            Ok(Stage::Inactive | Stage::Promised) => false,
            _ => true,
        }
    }
}

/// The error fields are written only if one of the requests has failed.
#[inline(always)]
fn report_each<S: StatusOut>(
    indices: impl Iterator<Item = usize>,
    statuses: impl Fn(usize) -> S,
    mut report: impl FnMut(usize, S) -> Result<()>,
) -> Result<()> {
    let mut failure = None;
    for (position, index) in indices.enumerate() {
        match (report(index, statuses(position)), &failure) {
            (Ok(()), None) => {}
            (Err(error), None) => failure = Some(first_failure(&statuses, position, index, &error)),
            (result, Some(_)) => statuses(position).set_error(code_of(&result)),
        }
    }
    failure.map_or(Ok(()), Err)
}

#[cold]
#[inline(never)]
fn first_failure<S: StatusOut>(statuses: impl Fn(usize) -> S, position: usize, index: usize, error: &Error) -> Error {
    (0..position).for_each(|earlier| statuses(earlier).set_error(SUCCESS));
    statuses(position).set_error(error.code());
    at_index(index, error).in_status()
}

#[cold]
#[inline(never)]
fn at_index(index: usize, error: &Error) -> Error {
    error.clone().with_note(&format!("This is the request at index {index}."))
}

fn code_of(result: &Result<()>) -> i32 {
    result.as_ref().map_or_else(Error::code, |()| SUCCESS)
}
