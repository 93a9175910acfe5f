//! `MPI_Status`. Fortran's array of six integers holds the same bytes.

use std::sync::atomic::AtomicI32;

use tutti_capi::arguments::{self, CStatus, CValue};

use super::{ErrorCode, Rank, Tag};
use crate::common::own;

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Status {
    source: Rank,
    tag: Tag,
    error: ErrorCode,
    cancelled: i32,
    len: usize,
}

const FORTRAN_LEN: usize = own::MPI_F_STATUS_SIZE as usize;
const _: () = assert!(size_of::<Status>() == FORTRAN_LEN * size_of::<i32>());

impl CValue<arguments::Status> for Status {
    #[inline(always)]
    fn load(self) -> arguments::Status {
        let Self { source, tag, error, cancelled, len } = self;
        arguments::Status {
            source: source.load(),
            tag: tag.load(),
            error: error.load(),
            len,
            cancelled: cancelled != 0,
        }
    }

    #[inline(always)]
    fn store(status: arguments::Status) -> Self {
        let arguments::Status { source, tag, error, len, cancelled } = status;
        let (source, tag, error) = (CValue::store(source), CValue::store(tag), CValue::store(error));
        Self { source, tag, error, cancelled: cancelled.into(), len }
    }
}

impl CStatus for Status {
    #[inline(always)]
    fn is_ignored(pointer: *mut Self) -> bool {
        pointer.is_null()
    }

    #[inline(always)]
    unsafe fn write_except_error(pointer: *mut Self, status: &arguments::Status) {
        // SAFETY: the caller vouches for the pointer.
        unsafe {
            (*pointer).source = CValue::store(status.source);
            (*pointer).tag = CValue::store(status.tag);
            (*pointer).cancelled = status.cancelled.into();
            (*pointer).len = status.len;
        }
    }

    #[inline(always)]
    unsafe fn write_error(pointer: *mut Self, code: i32) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { (*pointer).error = CValue::store(code) };
    }
}

macro_rules! ignored {
    ($($block:ident: $($pointer:ident)*;)*) => {$(
        /// A Fortran common block, of which a program may have its own.
        #[unsafe(no_mangle)]
        pub static $block: [AtomicI32; FORTRAN_LEN] = [const { AtomicI32::new(0) }; _];
        $(
            #[unsafe(no_mangle)]
            static $pointer: &[AtomicI32; FORTRAN_LEN] = &$block;
        )*
    )*};
}

ignored! {
    mpi_fortran_status_ignore_: MPI_F_STATUS_IGNORE MPI_F08_STATUS_IGNORE;
    mpi_fortran_statuses_ignore_: MPI_F_STATUSES_IGNORE MPI_F08_STATUSES_IGNORE;
}
