//! The engine's failures in MPI's terms.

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
            Failure::LauncherLost => Self::new(Class::ProcAborted, "The launcher that started this job is gone."),
            Failure::Abandoned => Self::new(Class::Other, "The operation was given up before it could complete."),
            Failure::Task(error) => match error.downcast::<Self>() {
                Ok(error) => *error,
                Err(_) => Self::new(Class::Intern, "A background operation failed without giving a cause."),
            },
        }
    }
}

/// For a task's outcome. The conversion back gives the same error.
impl From<Error> for Box<Failure> {
    #[cold]
    fn from(error: Error) -> Self {
        Box::new(Failure::Task(Box::new(error)))
    }
}
