//! Which epochs this process has open on a window, and the errors for calls outside of them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Target, Window};
use crate::error::{Class, Error, Result};

/// The assertions that change what Tutti does. The others are promises that it has no use for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assertions {
    pub no_check: bool,
    pub no_succeed: bool,
}

/// The access epoch on one target, apart from fences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Closed,
    /// A thread waits in `MPI_Win_lock`.
    Queued,
    Started,
    LockedShared,
    LockedExclusive,
    /// Under `MPI_MODE_NOCHECK`, no lock is really taken.
    LockedUnchecked,
}

#[derive(Default)]
pub(super) struct Epochs {
    /// A fence may have opened an epoch. It did not, if a lock or `MPI_Win_start` follows.
    pub(super) fenced: Cell<bool>,
    /// The number of targets that are locked or queued for.
    pub(super) locks: Cell<usize>,
    pub(super) locked_all: Cell<bool>,
    /// The ranks given to `MPI_Win_start`.
    pub(super) access_group: RefCell<Option<Rc<[usize]>>>,
    /// The ranks given to `MPI_Win_post`.
    pub(super) exposure_group: RefCell<Option<Rc<[usize]>>>,
}

impl Access {
    #[inline]
    pub(super) fn is_locked(self) -> bool {
        matches!(self, Self::LockedShared | Self::LockedExclusive | Self::LockedUnchecked)
    }
}

impl Window {
    /// The target of an operation, which an access epoch must cover.
    #[inline]
    pub(super) fn open_target(&self, rank: i32) -> Result<&Target> {
        let target = self.target(rank)?;
        if self.is_open_to(target) { Ok(target) } else { Err(no_epoch(rank)) }
    }

    #[inline(always)]
    pub(super) fn is_open_to(&self, target: &Target) -> bool {
        !matches!(target.access.get(), Access::Closed | Access::Queued) || self.epochs.fenced.get()
    }

    pub(super) fn require_no_epoch(&self) -> Result<()> {
        self.require_no_locks()?;
        self.require_no_access_group()?;
        self.require_no_exposure_group()
    }

    pub(super) fn require_no_locks(&self) -> Result<()> {
        refuse_if(self.epochs.locks.get() > 0, "MPI_Win_lock or MPI_Win_lock_all", "the matching unlock")
    }

    pub(super) fn require_no_access_group(&self) -> Result<()> {
        refuse_if(self.epochs.access_group.borrow().is_some(), "MPI_Win_start", "MPI_Win_complete")
    }

    pub(super) fn require_no_exposure_group(&self) -> Result<()> {
        refuse_if(self.epochs.exposure_group.borrow().is_some(), "MPI_Win_post", "MPI_Win_wait")
    }
}

fn refuse_if(is_open: bool, opener: &str, closer: &str) -> Result<()> {
    if is_open {
        return Err(sync_error(format!("An epoch of {opener} is still open; end it with {closer} first.")));
    }
    Ok(())
}

#[cold]
fn no_epoch(rank: i32) -> Error {
    sync_error(format!(
        "No access epoch covers target rank {rank}.\n\
         Open one with MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all."
    ))
}

#[cold]
pub(super) fn sync_error(message: impl Into<String>) -> Error {
    Error::new(Class::RmaSync, message.into())
}
