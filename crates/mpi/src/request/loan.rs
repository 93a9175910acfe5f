//! A buffer that the runtime writes to while the program goes on.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::{Pending, Request, Scope, Ticket};
use crate::datatype::{Output, Unit};
use crate::{Datatype, Status};

pub struct Loan<'scope, T>(NonNull<[T]>, PhantomData<&'scope mut [T]>);

impl<'scope, T: Datatype> Loan<'scope, T> {
    /// The operation that gets the output must be the one that the loan is later given.
    #[inline(always)]
    pub fn new(unit: Unit<T>, buffer: &'scope mut [T]) -> (Self, Output<'scope>) {
        let mut whole = NonNull::from(buffer);
        // SAFETY: it is the buffer's own borrow, and `whole` is not used until the operation has ended.
        (Self(whole, PhantomData), unit.output(unsafe { whole.as_mut() }))
    }

    #[inline(always)]
    pub fn alone(self, scope: &'scope Scope<'scope, '_>, pending: Pending) -> Request<'scope, &'scope mut [T]> {
        // SAFETY: a request calls it once, with this loan, when the operation has ended.
        self.request(scope, pending, |lent, _| unsafe { restore(lent) })
    }

    #[inline(always)]
    pub fn with_status(
        self,
        scope: &'scope Scope<'scope, '_>,
        pending: Pending,
    ) -> Request<'scope, (&'scope mut [T], Status)> {
        // SAFETY: as above.
        self.request(scope, pending, |lent, status| (unsafe { restore(lent) }, status))
    }

    #[inline(always)]
    fn request<O>(
        self,
        scope: &'scope Scope<'scope, '_>,
        pending: Pending,
        give_back: unsafe fn(NonNull<[()]>, Status) -> O,
    ) -> Request<'scope, O> {
        let lent = NonNull::slice_from_raw_parts(self.0.cast(), self.0.len());
        Request { ticket: Ticket::new(scope, pending), lent, give_back }
    }
}

/// # Safety
/// `lent` comes from a `Loan<'scope, T>`, and nothing else uses the buffer any more.
#[inline(always)]
unsafe fn restore<'scope, T>(lent: NonNull<[()]>) -> &'scope mut [T] {
    // SAFETY: the caller's promise.
    unsafe { NonNull::slice_from_raw_parts(lent.cast(), lent.len()).as_mut() }
}
