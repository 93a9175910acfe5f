//! Errors, which unlike the runtime's own may leave the lock and the thread.

use std::fmt;

use tutti_boot::Launcher;
use tutti_core::error::Class;
use tutti_core::runtime::link;
use tutti_core::watch::Caller;

use crate::call::CoreError;

/// What every call that can fail returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call has failed. Its text names the rank, the call, the caller's line and the cause.
///
/// ```
/// use tutti_mpi::{ErrorKind, Session};
///
/// let session = Session::open()?;
/// let world = session.world()?;
/// let error = world.send(&[1.5], world.size(), 0).unwrap_err();
/// assert_eq!((error.kind(), error.call()), (ErrorKind::InvalidArgument, "MPI_Send"));
/// assert!(error.to_string().contains("The destination is 1"));
/// # tutti_mpi::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    rank: u32,
    caller: Caller,
    class: Class,
    cause: String,
}

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A rank, tag, offset or name is out of range, or a slice has the wrong length.
    InvalidArgument,
    /// A peer has sent more than the buffer holds.
    Truncated,
    /// The ranks disagree in another way: on a collective, its root or its length, or on a message's type.
    Mismatch,
    /// A rank that the call needs has ended or cannot be reached, or the launcher is gone.
    PeerLost,
    /// A window was accessed outside an epoch, or its epochs overlap.
    Epoch,
    /// The file does not exist.
    NotFound,
    /// The file exists already.
    AlreadyExists,
    /// The file system or the file's mode forbids the access.
    PermissionDenied,
    /// Any other failure of the file system.
    Io,
    /// There is not enough memory.
    OutOfMemory,
    /// None of the above. A later release may give such an error a kind of its own.
    Other,
}

impl Error {
    /// What sort of failure it is.
    pub fn kind(&self) -> ErrorKind {
        use Class::*;
        match self.0.class {
            Arg | Buffer | Count | Disp | Rank | RmaRange | Root | Size | Tag => ErrorKind::InvalidArgument,
            Truncate => ErrorKind::Truncated,
            NotSame | Type => ErrorKind::Mismatch,
            ProcAborted => ErrorKind::PeerLost,
            RmaSync => ErrorKind::Epoch,
            NoSuchFile => ErrorKind::NotFound,
            FileExists => ErrorKind::AlreadyExists,
            Access | ReadOnly => ErrorKind::PermissionDenied,
            BadFile | FileInUse | Io | NoSpace | Quota => ErrorKind::Io,
            NoMem => ErrorKind::OutOfMemory,
            _ => ErrorKind::Other,
        }
    }

    /// The rank in the job of the process on which the call has failed.
    pub fn rank(&self) -> usize {
        self.0.rank as usize
    }

    /// The standard's name for the call, such as `MPI_Recv`.
    pub fn call(&self) -> &'static str {
        self.0.caller.call
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn new(caller: Caller, error: CoreError) -> Self {
        let rank = link::launcher().map_or_else(|_| Launcher::expected_rank(), Launcher::rank);
        Self(Box::new(Details { rank, caller, class: error.class(), cause: error.cause().replace('\n', " ") }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { rank, caller: Caller { call, line }, class, cause } = &*self.0;
        write!(
            formatter,
            "rank {rank}: {call} at {}:{} failed with {}: {cause}",
            line.file(),
            line.line(),
            class.name()
        )
    }
}

/// The same text, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
