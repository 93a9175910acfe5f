//! What a receive or a probe tells of a message.

use tutti_capi::arguments::{CStatus, CValue, OutStatus};
use tutti_core::status::Status as CoreStatus;

use crate::{Datatype, Result};

/// The sender, tag and length of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    source: i32,
    tag: i32,
    bytes: usize,
}

impl Status {
    /// The sender's rank in the communicator.
    #[inline]
    pub fn source(&self) -> usize {
        self.source as usize
    }

    /// The tag that it was sent with.
    #[inline]
    pub fn tag(&self) -> i32 {
        self.tag
    }

    /// How many elements of `T` the message holds, or `None` if that is no whole number.
    #[doc(alias = "MPI_Get_count")]
    pub fn count<T: Datatype>(&self) -> Option<usize> {
        self.bytes.is_multiple_of(T::SHAPE.packed_size).then(|| self.whole_elements::<T>())
    }

    pub(crate) fn whole_elements<T: Datatype>(&self) -> usize {
        self.bytes.checked_div(T::SHAPE.packed_size).unwrap_or(0)
    }

    #[inline(always)]
    pub(crate) fn of(status: CoreStatus) -> Self {
        Self { source: status.source, tag: status.tag, bytes: status.len }
    }
}

/// Gives the status that a handler writes.
#[inline(always)]
pub fn written<E>(handler: impl FnOnce(OutStatus) -> Result<(), E>) -> Result<CoreStatus, E> {
    let mut slot = Slot(CoreStatus::EMPTY);
    // SAFETY: the slot outlives the handler, and no handler keeps a status.
    handler(unsafe { OutStatus::new(&raw mut slot) })?;
    Ok(slot.0)
}

/// For a handler whose status nobody wants.
#[inline(always)]
pub fn ignored() -> OutStatus {
    // SAFETY: null is never written to.
    unsafe { OutStatus::new(std::ptr::null_mut::<Slot>()) }
}

/// Stands where an ABI has its `MPI_Status`.
#[derive(Clone, Copy)]
struct Slot(CoreStatus);

impl CValue<CoreStatus> for Slot {
    fn load(self) -> CoreStatus {
        self.0
    }

    fn store(status: CoreStatus) -> Self {
        Self(status)
    }
}

impl CStatus for Slot {
    #[inline(always)]
    fn is_ignored(pointer: *mut Self) -> bool {
        pointer.is_null()
    }

    #[inline(always)]
    unsafe fn write_except_error(pointer: *mut Self, status: &CoreStatus) {
        // SAFETY: the caller's promise.
        unsafe { pointer.write(Self(*status)) }
    }

    /// Errors come back as results.
    unsafe fn write_error(_: *mut Self, _: i32) {}
}
