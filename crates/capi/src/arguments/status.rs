//! Statuses that a call fills in.

use super::CValue;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub error: i32,
    pub len: usize,
    pub cancelled: bool,
}

/// An ABI's `MPI_Status`.
pub trait CStatus: CValue<Status> {
    /// Whether this is `MPI_STATUS_IGNORE` or `MPI_STATUSES_IGNORE`.
    fn is_ignored(pointer: *mut Self) -> bool;

    /// Writes every field but `MPI_ERROR`.
    ///
    /// # Safety
    /// `pointer` is writable.
    unsafe fn write_except_error(pointer: *mut Self, status: &Status);
}

/// An array of statuses, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct OutStatuses {
    /// Null when ignored.
    pointer: *mut (),
    store: unsafe fn(*mut (), usize, &Status, with_error: bool),
}

impl OutStatuses {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new<C: CStatus>(pointer: *mut C) -> Self {
        let store = |pointer: *mut (), index, status: &Status, with_error| {
            // SAFETY: `write` passes back this pointer, with an index that the call's other arguments make valid.
            unsafe {
                let element = pointer.cast::<C>().add(index);
                if with_error { element.write(C::store(*status)) } else { C::write_except_error(element, status) }
            }
        };
        Self { pointer: if C::is_ignored(pointer) { std::ptr::null_mut() } else { pointer.cast() }, store }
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

    /// Leaves `MPI_ERROR` alone, as most calls must.
    #[inline(always)]
    pub fn set(self, status: &Status) {
        self.write(status, false);
    }

    /// For empty statuses, and for calls that return `MPI_ERR_IN_STATUS`.
    #[inline(always)]
    pub fn set_with_error(self, status: &Status) {
        self.write(status, true);
    }

    #[inline(always)]
    fn write(self, status: &Status, with_error: bool) {
        if !self.is_ignored() {
            // SAFETY: the caller of `new` vouched for this element.
            unsafe { (self.array.store)(self.array.pointer, self.index, status, with_error) };
        }
    }
}
