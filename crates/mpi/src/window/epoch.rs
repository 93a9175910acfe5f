//! The epochs within which a rank may reach the others' parts.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use tutti_capi::window::{win_fence, win_flush, win_lock_all, win_unlock, win_unlock_all};
use tutti_core::errhandler::Subject;
use tutti_core::handle::WindowHandle;
use tutti_core::window::{Assertions, LockKind};

use super::{Handle, Window};
use crate::call::{Call, Line};
use crate::{Datatype, Result, short};

/// # Epochs
/// An access to a rank must lie between two fences, or under a lock on that rank. Others fail with
/// [`ErrorKind::Epoch`](crate::ErrorKind::Epoch).
impl<T: Datatype> Window<'_, T> {
    /// Completes all ranks' accesses so far, and opens an epoch on every rank. Collective.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        fence(&self.handle)
    }

    /// Opens an epoch on `rank`, during which no other rank holds a lock on it. The target need not call MPI.
    ///
    /// ```
    /// use tutti_mpi::Window;
    ///
    /// tutti_mpi::testing::on_ranks(3, |world| {
    ///     let (window, mut value) = (Window::<u32>::allocate(world, 1)?, [0]);
    ///     let lock = window.lock(0)?;
    ///     window.get(&mut value, 0, 0)?;
    ///     window.put(&[2 * value[0] + 1], 0, 0)?;
    ///     lock.unlock()?;
    ///     world.barrier()?;
    ///     window.read(&mut value, 0)?;
    ///     assert_eq!(value, [if world.rank() == 0 { 7 } else { 0 }]);
    ///     Ok(())
    /// });
    /// ```
    #[track_caller]
    pub fn lock(&self, rank: usize) -> Result<WindowLock<'_>> {
        lock(&self.handle, LockKind::Exclusive, rank)
    }

    /// Opens an epoch on `rank`, during which others may hold shared locks on it too.
    #[track_caller]
    pub fn lock_shared(&self, rank: usize) -> Result<WindowLock<'_>> {
        lock(&self.handle, LockKind::Shared, rank)
    }

    /// Takes a shared lock on every rank. It is not collective.
    #[track_caller]
    pub fn lock_all(&self) -> Result<WindowLock<'_>> {
        lock_all(&self.handle)
    }

    /// Under a lock, waits until this rank's accesses to `rank` have taken effect there.
    #[inline]
    #[track_caller]
    pub fn flush(&self, rank: usize) -> Result<()> {
        if short::flush(self.handle.raw, rank).is_some() {
            return Ok(());
        }
        flush(&self.handle, rank)
    }
}

/// A lock on one or all ranks of a [`Window`]. Dropping it completes the accesses and unlocks.
#[must_use = "dropping it unlocks at once"]
pub struct WindowLock<'window> {
    /// Null once it is unlocked.
    window: WindowHandle,
    /// `None` for all.
    rank: Option<i32>,
    taken_at: Line,
    borrow: PhantomData<&'window Handle>,
}

impl WindowLock<'_> {
    /// Unlocks as dropping it does, and tells if an access has failed.
    #[track_caller]
    pub fn unlock(mut self) -> Result<()> {
        self.release(Location::caller())
    }

    #[track_caller]
    fn taken(window: &Handle, rank: Option<i32>) -> Self {
        Self { window: window.raw, rank, taken_at: Location::caller(), borrow: PhantomData }
    }

    fn release(&mut self, line: Line) -> Result<()> {
        let window = std::mem::take(&mut self.window);
        let call = |name| Call::at(line, name, Subject::Window(window));
        match self.rank {
            Some(rank) => call("MPI_Win_unlock").run(|process| win_unlock(process, rank, window)),
            None => call("MPI_Win_unlock_all").run(|process| win_unlock_all(process, window)),
        }
    }
}

impl Drop for WindowLock<'_> {
    fn drop(&mut self) {
        if !self.window.is_null() {
            // Who wants to know calls `unlock`.
            let _ = self.release(self.taken_at);
        }
    }
}

impl fmt::Debug for WindowLock<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WindowLock").field("rank", &self.rank).finish_non_exhaustive()
    }
}

#[track_caller]
fn fence(window: &Handle) -> Result<()> {
    let call = window.call("MPI_Win_fence");
    call.run(|process| window.turn.take(process, |process| win_fence(process, 0, window.raw)))
}

#[track_caller]
fn lock(window: &Handle, kind: LockKind, rank: usize) -> Result<WindowLock<'_>> {
    let call = window.call("MPI_Win_lock");
    let rank = Some(call.int("target rank", rank)?);
    call.run(|process| process.window(window.raw)?.lock(kind, rank, Assertions::default()))?;
    Ok(WindowLock::taken(window, rank))
}

#[track_caller]
fn lock_all(window: &Handle) -> Result<WindowLock<'_>> {
    window.call("MPI_Win_lock_all").run(|process| win_lock_all(process, 0, window.raw))?;
    Ok(WindowLock::taken(window, None))
}

#[track_caller]
fn flush(window: &Handle, rank: usize) -> Result<()> {
    let call = window.call("MPI_Win_flush");
    let rank = call.int("target rank", rank)?;
    call.run(|process| win_flush(process, rank, window.raw))
}
