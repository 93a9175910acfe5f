//! Windows: their life, and this rank's own part.

mod access;
mod epoch;
mod handle;

use std::fmt;
use std::marker::PhantomData;

pub use self::epoch::WindowLock;
use self::handle::{Handle, Place};
use crate::datatype::Unit;
use crate::{Comm, Datatype, Result, Session};

/// An array of `T` on each rank of a communicator, which all of them can read and write.
///
/// A peer may write to it at any time, so its memory is only ever copied to and from, and never lent as a slice.
/// Accesses that MPI's rules let conflict may give a mix of old and new bytes, and do no other harm.
///
/// Dropping a window is collective: it waits until all ranks have dropped theirs, unless the thread is panicking.
///
/// ```
/// use tutti_mpi::Window;
///
/// tutti_mpi::testing::on_ranks(3, |world| {
///     let window = Window::<usize>::allocate(world, world.size())?;
///     window.fence()?;
///     for target in 0..world.size() {
///         window.put(&[10 * world.rank()], target, world.rank())?;
///     }
///     window.fence()?;
///     let mut own = [0; 3];
///     window.read(&mut own, 0)?;
///     assert_eq!(own, [0, 10, 20]);
///     Ok(())
/// });
/// ```
pub struct Window<'session, T> {
    handle: Handle,
    unit: Unit<T>,
    len: usize,
    session: PhantomData<&'session Session>,
}

impl<'session, T: Datatype> Window<'session, T> {
    /// Makes a window with `len` elements on this rank, all zero. Ranks may differ in `len`. Collective.
    #[doc(alias = "MPI_Win_allocate")]
    #[track_caller]
    pub fn allocate(comm: &Comm<'session>, len: usize) -> Result<Self> {
        let unit = comm.unit()?;
        Ok(Self { handle: Handle::allocate(comm, len, size_of::<T>())?, unit, len, session: PhantomData })
    }

    /// How many elements this rank's part has.
    pub fn local_len(&self) -> usize {
        self.len
    }

    /// Fills `buffer` from this rank's own part, starting at element `offset`. It needs no epoch.
    #[track_caller]
    pub fn read(&self, buffer: &mut [T], offset: usize) -> Result<()> {
        let place = self.own(offset, buffer.len());
        self.handle.read(self.unit.output(buffer), place)
    }

    /// Copies `data` into this rank's own part, starting at element `offset`. It needs no epoch.
    #[track_caller]
    pub fn write(&self, data: &[T], offset: usize) -> Result<()> {
        self.handle.write(self.unit.input(data), self.own(offset, data.len()))
    }

    /// Frees the window as dropping it does, and tells of a failure. Collective.
    #[doc(alias = "MPI_Win_free")]
    #[track_caller]
    pub fn free(mut self) -> Result<()> {
        self.handle.free(std::panic::Location::caller())
    }

    fn own(&self, offset: usize, len: usize) -> Place {
        Place { offset, len, room: self.len, element_size: size_of::<T>() }
    }
}

// On this type, so that the session stays borrowed until the window is dropped.
impl<T> Drop for Window<'_, T> {
    fn drop(&mut self) {
        self.handle.release();
    }
}

impl<T> fmt::Debug for Window<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Window").field("local_len", &self.len).finish_non_exhaustive()
    }
}
