//! Sessions, from which all other objects borrow.

use std::fmt;
use std::panic::Location;

use tutti_core::errhandler::Subject;
use tutti_core::handle::{ErrhandlerHandle, InfoHandle, SessionHandle};
use tutti_core::session::PROCESS_SETS;

use crate::call::{Call, Line};
use crate::datatype::Registry;
use crate::{Comm, Result};

/// One use of MPI in this process. A program may have several at once, on any threads, and open another later.
///
/// Dropping it closes it. A rank that exits while a session is open fails the job, so keep none in a `static`.
///
/// ```
/// use tutti_mpi::Session;
///
/// for _ in 0..2 {
///     let session = Session::open()?;
///     session.world()?.barrier()?;
///     session.close()?;
/// }
/// # tutti_mpi::Result::<()>::Ok(())
/// ```
///
/// Nothing outlives its session:
///
/// ```compile_fail,E0505
/// let session = tutti_mpi::Session::open().unwrap();
/// let world = session.world().unwrap();
/// drop(session);
/// world.barrier().unwrap();
/// ```
pub struct Session {
    handle: SessionHandle,
    pub(crate) types: Registry,
    opened_at: Line,
}

impl Session {
    /// Joins the job, or makes a job of one rank if no launcher has started this process.
    #[doc(alias = "MPI_Session_init", alias = "MPI_Init")]
    #[track_caller]
    pub fn open() -> Result<Self> {
        let call = Call::new("MPI_Session_init", Subject::None);
        let handle = call.run(|process| process.open_session(InfoHandle::NULL, ErrhandlerHandle::RETURN))?;
        Ok(Self { handle, types: Registry::default(), opened_at: Location::caller() })
    }

    /// A new communicator of all ranks. Collective: each rank's nth call meets the other ranks' nth.
    ///
    /// Threads have no such order, so those that make communicators at once use [`Session::comm`] with a tag each.
    #[doc(alias = "MPI_COMM_WORLD")]
    #[track_caller]
    pub fn world(&self) -> Result<Comm<'_>> {
        self.comm("mpi://WORLD", "")
    }

    /// A new communicator of the ranks in a [process set](Session::process_sets). Collective over those, which must
    /// all pass the same `tag`.
    #[doc(alias = "MPI_Comm_create_from_group")]
    #[track_caller]
    pub fn comm(&self, process_set: &str, tag: &str) -> Result<Comm<'_>> {
        Call::new("MPI_Comm_create_from_group", Subject::Session(self.handle)).run(|process| {
            let members = process.process_set(process_set.as_bytes())?;
            let group = process.new_group(members, Some(process.session(self.handle)?))?;
            let made =
                process.create_comm_from_group(group, tag.as_bytes(), InfoHandle::NULL, ErrhandlerHandle::RETURN);
            let handle = process.free_group(group).and(made)?;
            process.comm(handle)?.set_name(process_set.as_bytes());
            Comm::adopt(self, process, handle)
        })
    }

    /// The names of the process sets: `mpi://WORLD` has all ranks, `mpi://SELF` this one, and `mpix://SHARED` those
    /// on this node.
    pub fn process_sets(&self) -> Vec<String> {
        PROCESS_SETS.map(String::from).into()
    }

    /// Closes the session, as dropping it does. It waits for no other rank, except to take what this one has sent.
    #[doc(alias = "MPI_Session_finalize", alias = "MPI_Finalize")]
    #[track_caller]
    pub fn close(mut self) -> Result<()> {
        self.finalize(Location::caller())
    }

    fn finalize(&mut self, line: Line) -> Result<()> {
        let handle = std::mem::take(&mut self.handle);
        Call::at(line, "MPI_Session_finalize", Subject::Session(handle))
            .run(|process| self.types.free(process).and(process.close_session(handle)))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // The runtime prints a warning for each step that fails.
            let _ = self.finalize(self.opened_at);
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Session").finish_non_exhaustive()
    }
}
