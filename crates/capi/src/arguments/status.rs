//! Statuses that a call fills in.

use tutti_core::error::Result;
use tutti_core::status::{Status, StatusOut};

use super::{CValue, read};

/// An ABI's `MPI_Status`.
pub trait CStatus: CValue<Status> {
    /// Whether this is `MPI_STATUS_IGNORE` or `MPI_STATUSES_IGNORE`.
    fn is_ignored(pointer: *mut Self) -> bool;

    /// Writes every field but `MPI_ERROR`.
    ///
    /// # Safety
    /// `pointer` is writable.
    unsafe fn write_except_error(pointer: *mut Self, status: &Status);

    /// # Safety
    /// `pointer` is writable.
    unsafe fn write_error(pointer: *mut Self, code: i32);
}

/// For a status that the call reads, where `MPI_STATUS_IGNORE` is as wrong as null.
#[inline(always)]
pub fn null_if_ignored<C: CStatus>(pointer: *mut C) -> *mut C {
    if C::is_ignored(pointer) { std::ptr::null_mut() } else { pointer }
}

/// Receives leave `MPI_ERROR` unset, so translating it would branch on uninitialised memory.
///
/// # Safety
/// See the [module](super).
#[inline(always)]
pub unsafe fn read_except_error<C: CStatus>(pointer: *mut C, name: &str) -> Result<Status> {
    // SAFETY: the caller vouches for the pointer, and the copy is ours to write.
    unsafe {
        let mut copy = read::<C, C>(null_if_ignored(pointer), name)?;
        C::write_error(&raw mut copy, Status::EMPTY.error);
        Ok(copy.load())
    }
}

/// An array of statuses, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct OutStatuses {
    /// Null when ignored.
    pointer: *mut (),
    store: unsafe fn(*mut (), usize, &Status),
    store_error: unsafe fn(*mut (), usize, i32),
}

impl OutStatuses {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new<C: CStatus>(pointer: *mut C) -> Self {
        // SAFETY: `OutStatus` passes back this pointer, with an index that the call's other arguments make valid.
        let store = |array: *mut (), index, status: &Status| unsafe {
            C::write_except_error(array.cast::<C>().add(index), status)
        };
        // SAFETY: as above.
        let store_error = |array: *mut (), index, code| unsafe { C::write_error(array.cast::<C>().add(index), code) };
        Self { pointer: if C::is_ignored(pointer) { std::ptr::null_mut() } else { pointer.cast() }, store, store_error }
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.pointer.is_null()
    }

    /// `index` must be below the length that the standard gives this argument.
    #[inline(always)]
    pub fn at(self, index: usize) -> OutStatus {
        OutStatus { array: self, index }
    }
}

/// One status, or `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub struct OutStatus {
    array: OutStatuses,
    index: usize,
}

impl OutStatus {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new<C: CStatus>(pointer: *mut C) -> Self {
        // SAFETY: the caller vouches for one element.
        unsafe { OutStatuses::new(pointer) }.at(0)
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.array.is_ignored()
    }
}

impl StatusOut for OutStatus {
    #[inline(always)]
    fn set(self, status: &Status) {
        if !self.is_ignored() {
            // SAFETY: the caller of `new` vouched for this element.
            unsafe { (self.array.store)(self.array.pointer, self.index, status) };
        }
    }

    #[inline(always)]
    fn set_error(self, code: i32) {
        if !self.is_ignored() {
            // SAFETY: the caller of `new` vouched for this element.
            unsafe { (self.array.store_error)(self.array.pointer, self.index, code) };
        }
    }
}
