//! `MPI_Status`, which Fortran's two statuses equal.

use tutti_capi::arguments::{self, CStatus, CValue};

use super::{ErrorCode, Rank, Tag};
use crate::common::own;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Status {
    len_low: u32,
    /// The length's upper bits, then one that says whether the request was cancelled.
    len_high_and_cancelled: u32,
    source: Rank,
    tag: Tag,
    error: ErrorCode,
}

const _: () = {
    let word = size_of::<i32>();
    assert!(size_of::<Status>() == own::MPI_F_STATUS_SIZE as usize * word);
    assert!(std::mem::offset_of!(Status, source) == own::MPI_F_SOURCE as usize * word);
    assert!(std::mem::offset_of!(Status, tag) == own::MPI_F_TAG as usize * word);
    assert!(std::mem::offset_of!(Status, error) == own::MPI_F_ERROR as usize * word);
};

#[inline(always)]
fn len_high_and_cancelled(status: &arguments::Status) -> u32 {
    (((status.len >> 32) as u32) << 1) | u32::from(status.cancelled)
}

impl CValue<arguments::Status> for Status {
    #[inline(always)]
    fn load(self) -> arguments::Status {
        arguments::Status {
            source: self.source.load(),
            tag: self.tag.load(),
            error: self.error.load(),
            len: ((self.len_high_and_cancelled as usize >> 1) << 32) | self.len_low as usize,
            cancelled: self.len_high_and_cancelled & 1 != 0,
        }
    }

    #[inline(always)]
    fn store(status: arguments::Status) -> Self {
        Self {
            len_low: status.len as u32,
            len_high_and_cancelled: len_high_and_cancelled(&status),
            source: CValue::store(status.source),
            tag: CValue::store(status.tag),
            error: CValue::store(status.error),
        }
    }
}

impl CStatus for Status {
    #[inline(always)]
    fn is_ignored(pointer: *mut Self) -> bool {
        pointer.addr() <= own::MPI_STATUS_IGNORE as usize
    }

    #[inline(always)]
    unsafe fn write_except_error(pointer: *mut Self, status: &arguments::Status) {
        // SAFETY: the caller vouches for the pointer.
        unsafe {
            (*pointer).len_low = status.len as u32;
            (*pointer).len_high_and_cancelled = len_high_and_cancelled(status);
            (*pointer).source = CValue::store(status.source);
            (*pointer).tag = CValue::store(status.tag);
        }
    }

    #[inline(always)]
    unsafe fn write_error(pointer: *mut Self, code: i32) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { (*pointer).error = CValue::store(code) };
    }
}
