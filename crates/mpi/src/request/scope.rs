//! The stretch of a program within which nonblocking operations may borrow.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use super::Ledger;
use crate::Result;

/// Runs `body`, in which nonblocking operations may start, and returns only when all of them have ended.
///
/// As with [`std::thread::scope`], the operations may borrow whatever outlives the call. If `body` succeeds, the scope
/// waits for those that remain, and gives the first error among them. After an error or a panic it cancels the sends
/// and receives that nothing has matched, and waits for the rest.
///
/// ```
/// tutti_mpi::testing::on_ranks(2, |world| {
///     let peer = 1 - world.rank();
///     let (outgoing, mut incoming) = ([world.rank()], [0]);
///     tutti_mpi::scope(|scope| {
///         world.irecv(scope, &mut incoming, peer, 0)?;
///         world.isend(scope, &outgoing, peer, 0)?;
///         Ok(())
///     })?;
///     assert_eq!(incoming, [peer]);
///     Ok(())
/// });
/// ```
///
/// A buffer cannot be touched before [`Request::wait`](crate::Request::wait) or the scope gives it back, even if its
/// request is forgotten:
///
/// ```compile_fail,E0499
/// fn touch(world: &tutti_mpi::Comm) -> tutti_mpi::Result<()> {
///     let mut buffer = vec![0u8; 4];
///     tutti_mpi::scope(|scope| {
///         std::mem::forget(world.irecv(scope, &mut buffer, 0, 0)?);
///         buffer.clear();
///         Ok(())
///     })
/// }
/// ```
///
/// Nor can it be freed while the scope lasts:
///
/// ```compile_fail,E0597
/// fn free(world: &tutti_mpi::Comm) -> tutti_mpi::Result<()> {
///     tutti_mpi::scope(|scope| {
///         let data = vec![0u8; 4];
///         std::mem::forget(world.isend(scope, &data, 0, 0)?);
///         Ok(())
///     })
/// }
/// ```
#[doc(alias = "MPI_Waitall", alias = "wait_all")]
#[inline]
#[track_caller]
pub fn scope<'env, R>(body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>) -> Result<R> {
    // The program never owns this, so it cannot keep the ledger's destructor from running.
    let scope = Scope { ledger: Ledger::new(Location::caller()), scope: PhantomData, env: PhantomData };
    let result = body(&scope)?;
    scope.ledger.wait_all()?;
    Ok(result)
}

/// What nonblocking calls take to show that they are in a [`scope`]. It and its requests stay on their thread.
///
/// `'scope` lasts until all operations have ended. `'env` is the life of what they borrow.
pub struct Scope<'scope, 'env: 'scope> {
    pub(super) ledger: Ledger,
    /// Both are invariant, or `'scope` could shrink to the life of a local variable.
    scope: PhantomData<&'scope mut &'scope ()>,
    env: PhantomData<&'env mut &'env ()>,
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Scope").finish_non_exhaustive()
    }
}
