//! Point-to-point communication.

mod buffered;
mod copy;
mod exchange;
mod persistent;
mod probe;
mod route;
mod short;
mod transfer;

use tutti_engine::Failure;

pub(crate) use self::buffered::{Attachment, flush};
pub use self::buffered::{Holder, Space};
pub(crate) use self::copy::PackedCopy;
pub use self::exchange::Half;
pub(crate) use self::exchange::from_nobody;
pub(crate) use self::persistent::Plan;
pub(crate) use self::probe::discard_claimed;
pub(crate) use self::route::{Destination, Source};
use crate::comm::Comm;
use crate::error::{Class, Error, Result};
use crate::handle::{Table, kind};
use crate::process::Process;

pub const PROC_NULL: i32 = -3;

#[derive(Default)]
pub struct State {
    pub(crate) messages: Table<kind::Message, probe::Claimed>,
    buffers: buffered::Buffers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    Standard,
    Synchronous,
    /// Sent like `Standard`.
    Ready,
    Buffered,
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Send(SendMode),
    Receive,
    MatchedReceive,
    Exchange,
}

impl Direction {
    pub(crate) fn nonblocking_call(self) -> &'static str {
        match self {
            Self::Send(SendMode::Standard) => "MPI_Isend",
            Self::Send(SendMode::Synchronous) => "MPI_Issend",
            Self::Send(SendMode::Ready) => "MPI_Irsend",
            Self::Send(SendMode::Buffered) => "MPI_Ibsend",
            Self::Receive => "MPI_Irecv",
            Self::MatchedReceive => "MPI_Imrecv",
            Self::Exchange => "MPI_Isendrecv",
        }
    }
}

/// Drops the messages that were probed and never received, and the process's buffer.
pub(crate) fn close(process: &Process) -> Result<()> {
    discard_claimed(process, |_| true);
    process.p2p.buffers.clear();
    Ok(())
}

#[cold]
#[inline(never)]
pub(crate) fn explain(failure: Box<Failure>, comm: &Comm) -> Error {
    let Failure::Truncated { source, tag, sent, capacity } = *failure else { return failure.into() };
    Error::new(
        Class::Truncate,
        format!(
            "Rank {source} sent {sent} bytes with tag {tag} on {comm}; the buffer holds {capacity}.\n\
             Receive more elements, or ask for the size with MPI_Probe and MPI_Get_count."
        ),
    )
}
