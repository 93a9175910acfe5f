//! Communicators: the object, and how others are made from it.

use std::fmt;

use tutti_core::comm::SplitType;
use tutti_core::errhandler::Subject;
use tutti_core::handle::{CommHandle, InfoHandle};
use tutti_core::process::Process;

use crate::call::{Call, CoreResult};
use crate::datatype::Unit;
use crate::turn::Turn;
use crate::{Datatype, Result, Session};

/// A group of ranks with a private space for messages. Dropping it frees it, which waits for nobody.
///
/// All ranks must call a communicator's collective methods in the same order, with the same root and matching lengths.
/// A rank whose own arguments are wrong gets an error and takes no part, so the others go on waiting for it.
///
/// Threads may share a communicator. If one starts a blocking collective while another is in one, it gets an error.
///
/// ```
/// tutti_mpi::testing::on_ranks(4, |world| {
///     let row = world.split(world.rank() / 2, world.rank())?;
///     let mut members = [0; 2];
///     row.allgather(&[world.rank()], &mut members)?;
///     assert_eq!(members, [world.rank() / 2 * 2, world.rank() / 2 * 2 + 1]);
///     Ok(())
/// });
/// ```
#[doc(alias = "Communicator")]
pub struct Comm<'session> {
    pub(crate) handle: CommHandle,
    pub(crate) turn: Turn,
    session: &'session Session,
    rank: usize,
    size: usize,
}

impl<'session> Comm<'session> {
    /// This process's place in the communicator, from 0.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks the communicator has.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The session that it belongs to.
    #[inline]
    pub fn session(&self) -> &'session Session {
        self.session
    }

    /// A communicator of the same ranks, whose messages never mix with this one's. Collective.
    #[track_caller]
    pub fn dup(&self) -> Result<Self> {
        self.make_child(self.call("MPI_Comm_dup"), |process| process.duplicate_comm(&*process.comm(self.handle)?, None))
    }

    /// The communicator of the ranks that pass the same `color`, ordered by `key` and then by rank. Collective.
    #[track_caller]
    pub fn split(&self, color: usize, key: usize) -> Result<Self> {
        let call = self.call("MPI_Comm_split");
        let (color, key) = (call.int("color", color)?, call.int("key", key)?);
        self.make_child(call, |process| process.split_comm(&*process.comm(self.handle)?, Some(color), key))
    }

    /// The communicator of the ranks that share this one's node, in their present order. Collective.
    #[doc(alias = "MPI_Comm_split_type")]
    #[track_caller]
    pub fn split_by_node(&self) -> Result<Self> {
        self.make_child(self.call("MPI_Comm_split_type"), |process| {
            process.split_comm_by_type(&*process.comm(self.handle)?, Some(SplitType::Shared), 0, InfoHandle::NULL)
        })
    }

    /// Sets what errors, deadlock reports and profiles call it on this rank. They show the first 127 bytes.
    #[track_caller]
    pub fn set_name(&self, name: &str) -> Result<()> {
        self.call("MPI_Comm_set_name").run(|process| process.comm(self.handle).map(|it| it.set_name(name.as_bytes())))
    }

    pub(crate) fn adopt(session: &'session Session, process: &Process, handle: CommHandle) -> CoreResult<Self> {
        let comm = process.comm(handle)?;
        Ok(Self { handle, turn: Turn::default(), session, rank: comm.rank(), size: comm.size() })
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn call(&self, name: &'static str) -> Call {
        Call::new(name, Subject::Comm(self.handle))
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn unit<T: Datatype>(&self) -> Result<Unit<T>> {
        self.session.types.unit()
    }

    #[inline(always)]
    pub(crate) fn collective<R>(&self, call: Call, handler: impl FnOnce(&Process) -> CoreResult<R>) -> Result<R> {
        call.run(move |process| self.turn.take(process, handler))
    }

    fn make_child(&self, call: Call, make: impl FnOnce(&Process) -> CoreResult<CommHandle>) -> Result<Self> {
        self.collective(call, |process| Self::adopt(self.session, process, make(process)?))
    }
}

impl Drop for Comm<'_> {
    fn drop(&mut self) {
        // It fails only in a forked child, which has nothing to free.
        let _ = self.call("MPI_Comm_free").run(|process| process.free_comm(self.handle));
    }
}

impl fmt::Debug for Comm<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Comm").field("rank", &self.rank).field("size", &self.size).finish_non_exhaustive()
    }
}
