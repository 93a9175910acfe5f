//! Nonblocking operations. Their scope answers for them, so nothing depends on a request's destructor.

mod ledger;
mod loan;
mod scope;

use std::fmt;
use std::ptr::NonNull;

use smallvec::SmallVec;
use tutti_capi::request;
use tutti_core::errhandler::Subject;
use tutti_core::error::Class;
use tutti_core::handle::RequestHandle;
use tutti_core::request::Found;
use tutti_core::status::Status as CoreStatus;

pub use self::ledger::Pending;
use self::ledger::{Ledger, Row};
pub use self::loan::Loan;
pub use self::scope::{Scope, scope};
use crate::call::Call;
use crate::status::written;
use crate::{Result, Status, short};

/// An operation that has started in a [`scope`]. `Output` is what it gives back: its buffer, if it writes to one.
///
/// Dropping or forgetting a request does no harm: the scope waits for the operation when it ends.
pub struct Request<'scope, Output = ()> {
    ticket: Ticket<'scope>,
    /// Not a reference, since the runtime writes there.
    lent: NonNull<[()]>,
    give_back: unsafe fn(NonNull<[()]>, Status) -> Output,
}

/// What a request is without its types.
#[derive(Clone, Copy)]
struct Ticket<'scope> {
    ledger: &'scope Ledger,
    row: Row,
    pending: Pending,
}

impl<'scope, Output> Request<'scope, Output> {
    /// Waits until the operation is complete. If it has failed, its buffer comes back only when the scope ends.
    #[inline]
    #[track_caller]
    pub fn wait(self) -> Result<Output> {
        let status = self.ticket.wait()?;
        // SAFETY: the operation has ended, and this consumes the only request for it.
        Ok(unsafe { (self.give_back)(self.lent, Status::of(status)) })
    }

    /// Makes progress, and tells whether [`wait`](Request::wait) would return at once.
    #[doc(alias = "MPI_Test")]
    #[track_caller]
    pub fn is_complete(&self) -> Result<bool> {
        Ok(find_complete("MPI_Test", &[self.ticket.pending.handle], false)?.is_some())
    }

    /// Waits until one of `requests` is complete, and gives its index. [`wait`](Request::wait) then gives its result.
    ///
    /// ```
    /// use tutti_mpi::Request;
    ///
    /// tutti_mpi::testing::on_ranks(3, |world| {
    ///     if world.rank() > 0 {
    ///         return Ok(world.send(&[world.rank()], 0, 0)?);
    ///     }
    ///     let (mut first, mut second) = ([0usize], [0usize]);
    ///     tutti_mpi::scope(|scope| {
    ///         let mut requests = vec![world.irecv(scope, &mut first, 1, 0)?, world.irecv(scope, &mut second, 2, 0)?];
    ///         while !requests.is_empty() {
    ///             let (buffer, status) = requests.swap_remove(Request::wait_any(&requests)?).wait()?;
    ///             assert_eq!(buffer[0], status.source());
    ///         }
    ///         Ok(())
    ///     })?;
    ///     Ok(())
    /// });
    /// ```
    #[track_caller]
    pub fn wait_any(requests: &[Self]) -> Result<usize> {
        let handles: SmallVec<[_; 32]> = requests.iter().map(|request| request.ticket.pending.handle).collect();
        match find_complete("MPI_Waitany", &handles, true)? {
            Some(index) => Ok(index),
            None => Err(Call::new("MPI_Waitany", Subject::None).refusal(Class::Arg, "There are no requests.".into())),
        }
    }

    /// Withdraws a send or receive that nothing has matched, and gives `None`. Any other operation is waited for.
    #[track_caller]
    pub fn cancel(self) -> Result<Option<Output>> {
        self.ticket.cancel()?;
        let status = self.ticket.wait()?;
        // SAFETY: as in `wait`.
        Ok((!status.cancelled).then(|| unsafe { (self.give_back)(self.lent, Status::of(status)) }))
    }
}

impl<'scope> Request<'scope> {
    /// For an operation that has nothing to give back.
    #[inline(always)]
    pub(crate) fn new(scope: &'scope Scope<'scope, '_>, pending: Pending) -> Self {
        Self { ticket: Ticket::new(scope, pending), lent: NonNull::from(&[(); 0][..]), give_back: |_, _| () }
    }
}

impl<Output> fmt::Debug for Request<'_, Output> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Request").finish_non_exhaustive()
    }
}

impl<'scope> Ticket<'scope> {
    #[inline(always)]
    fn new(scope: &'scope Scope<'scope, '_>, pending: Pending) -> Self {
        Self { ledger: &scope.ledger, row: scope.ledger.enter(pending), pending }
    }

    #[track_caller]
    fn wait(self) -> Result<CoreStatus> {
        // Even a wait that fails ends the operation.
        self.ledger.strike(self.row);
        let mut handle = self.pending.handle;
        if let Some(status) = short::wait(handle) {
            return Ok(status);
        }
        Call::new("MPI_Wait", Subject::None).run(|process| written(|out| request::wait(process, &mut handle, out)))
    }

    #[track_caller]
    fn cancel(self) -> Result<()> {
        Call::new("MPI_Cancel", Subject::None).run(|process| self.pending.cancel(process))
    }
}

#[track_caller]
fn find_complete(name: &'static str, handles: &[RequestHandle], blocks: bool) -> Result<Option<usize>> {
    let found = Call::new(name, Subject::None).run(|process| process.find_complete(handles, blocks))?;
    Ok(if let Found::Complete(index) = found { Some(index) } else { None })
}
