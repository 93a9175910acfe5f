//! The engine's failures in MPI's terms.

use std::any::Any;
use std::io;

use tutti_coll::{OtherCall, ShortMessage, UccFailure};
use tutti_engine::Failure;

use super::{Class, Error};

impl From<Box<Failure>> for Error {
    #[cold]
    #[inline(never)]
    fn from(failure: Box<Failure>) -> Self {
        match *failure {
            Failure::Truncated { source, tag, sent, capacity } => Self::new(
                Class::Truncate,
                format!(
                    "Rank {source} sent {sent} bytes with tag {tag}; the buffer holds {capacity}.\n\
                     Receive more elements, or ask for the size with MPI_Probe and MPI_Get_count."
                ),
            ),
            Failure::SplitElement { source, tag, sent } => Self::new(
                Class::Type,
                format!(
                    "Rank {source} sent {sent} bytes with tag {tag}, which end inside an element of this datatype.\n\
                     The send and the receive must describe the same elements."
                ),
            ),
            Failure::PeerLost { peer } => Self::new(
                Class::ProcAborted,
                format!("Rank {} of MPI_COMM_WORLD has ended, so it cannot take part.", peer.0),
            ),
            Failure::FarRankLost { rank, host, cause } => Self::new(
                Class::ProcAborted,
                format!("Rank {rank} of MPI_COMM_WORLD {}, so it cannot take part.\nIts host is {host}.", fate(cause)),
            ),
            Failure::StrangerLost { rank, cause } => {
                let fate = fate(cause);
                Self::new(Class::ProcAborted, format!("Rank {rank} of a connected job {fate}, so it cannot take part."))
            }
            Failure::LauncherLost => crate::runtime::link::launcher_lost(),
            Failure::Refused { peer, range: Some((address, len)) } => Self::new(
                Class::RmaRange,
                format!(
                    "An operation since the last synchronisation named {len} bytes at {address:#x}, which are not \
                     attached to the window on rank {} of MPI_COMM_WORLD.",
                    peer.0
                ),
            ),
            Failure::Refused { peer, range: None } => Self::new(
                Class::Other,
                format!(
                    "Rank {} of MPI_COMM_WORLD no longer offers the window's memory.\n\
                     Has it finalized without freeing the window?",
                    peer.0
                ),
            ),
            Failure::Abandoned => Self::new(Class::Other, "The operation was given up before it could complete."),
            Failure::Task(error) => match error.downcast::<Self>() {
                Ok(error) => *error,
                Err(cause) => of_lower_layer(&*cause),
            },
        }
    }
}

fn fate(cause: Option<String>) -> String {
    cause.map_or("has ended".into(), |cause| format!("cannot be reached ({cause})"))
}

fn of_lower_layer(cause: &dyn Any) -> Error {
    if let Some(cause) = cause.downcast_ref::<io::Error>() {
        Error::new(Class::Other, format!("Cannot go on: {cause}."))
    } else if let Some(cause) = cause.downcast_ref::<UccFailure>() {
        Error::new(Class::Other, format!("In UCC, {cause}."))
    } else if let Some(OtherCall { rank }) = cause.downcast_ref() {
        let rule = "All ranks must call a communicator's collectives in the same order, with the same roots, and \
                    reduce the same datatype with the same operation.";
        Error::new(Class::NotSame, format!("Rank {rank} is in another collective call, or names another root.\n{rule}"))
    } else if let Some(ShortMessage { source, .. }) = cause.downcast_ref() {
        Error::new(Class::Other, format!("The call has failed on rank {source}, or that rank is in another call."))
    } else {
        Error::new(Class::Intern, "A background operation failed without giving a cause.")
    }
}

/// A point of fault injection, for a step that has no system call of its own.
pub(crate) fn fallible_step(name: &str) -> Result<(), Error> {
    tutti_sys::fault::step(name).map_err(|cause| of_lower_layer(&cause))
}

/// For a task's outcome. The conversion back gives the same error.
impl From<Error> for Box<Failure> {
    #[cold]
    fn from(error: Error) -> Self {
        Box::new(Failure::Task(Box::new(error)))
    }
}
