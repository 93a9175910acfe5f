//! The standard ABI in Fortran: handles and constants have their C values.

use std::ptr::without_provenance_mut;

use tutti_core::handle::Handle;
pub use tutti_core::handle::Kind;

use crate::c;
use crate::common::own;
use crate::fortran::entry_points::copy_status;
use crate::fortran::value::Sentinel;

pub const C_STATUS_IGNORE: usize = 0;

sentinels! {
    tutti_f_bottom: 4,
    tutti_f_in_place: 4,
    tutti_f_buffer_automatic: 4,
    tutti_f_status_ignore: 32,
    tutti_f_statuses_ignore: 32,
    tutti_f_errcodes_ignore: 4,
    tutti_f_unweighted: 4,
    tutti_f_weights_empty: 4,
    tutti_f_argv_null: 1,
    tutti_f_argvs_null: 1,
}

#[inline(always)]
pub fn addresses(sentinel: Sentinel) -> [*mut u8; 1] {
    [match sentinel {
        Sentinel::Bottom => (&raw mut tutti_f_bottom).cast(),
        Sentinel::InPlace => (&raw mut tutti_f_in_place).cast(),
        Sentinel::BufferAutomatic => (&raw mut tutti_f_buffer_automatic).cast(),
        Sentinel::StatusIgnore => (&raw mut tutti_f_status_ignore).cast(),
        Sentinel::StatusesIgnore => (&raw mut tutti_f_statuses_ignore).cast(),
        Sentinel::ErrcodesIgnore => (&raw mut tutti_f_errcodes_ignore).cast(),
        Sentinel::Unweighted => (&raw mut tutti_f_unweighted).cast(),
        Sentinel::WeightsEmpty => (&raw mut tutti_f_weights_empty).cast(),
        Sentinel::ArgvNull => (&raw mut tutti_f_argv_null).cast(),
        Sentinel::ArgvsNull => (&raw mut tutti_f_argvs_null).cast(),
    }]
}

#[inline]
pub fn handle<K: Kind>(integer: i32) -> Handle<K> {
    Handle::from_raw(integer.cast_unsigned())
}

#[inline]
pub fn integer<K: Kind>(handle: Handle<K>) -> i32 {
    handle.raw().cast_signed()
}

pub fn c_keyval(keyval: i32) -> i32 {
    keyval
}

/// C's `MPI_UNWEIGHTED` and `MPI_WEIGHTS_EMPTY`.
pub fn c_weights() -> [*mut i32; 2] {
    [own::MPI_UNWEIGHTED, own::MPI_WEIGHTS_EMPTY].map(|value| without_provenance_mut(value as usize))
}

/// How C knows Fortran's sentinels.
macro_rules! ignored_statuses {
    ($($name:ident: $sentinel:ident),*) => {$(
        #[unsafe(no_mangle)]
        static mut $name: *mut u8 = (&raw mut $sentinel).cast();
    )*};
}

ignored_statuses! {
    MPI_F_STATUS_IGNORE: tutti_f_status_ignore, MPI_F_STATUSES_IGNORE: tutti_f_statuses_ignore,
    MPI_F08_STATUS_IGNORE: tutti_f_status_ignore, MPI_F08_STATUSES_IGNORE: tutti_f_statuses_ignore
}

macro_rules! status_conversions {
    ($($name:ident $profiled:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $profiled(from: *mut c::Status, to: *mut c::Status) -> c::ErrorCode {
            // SAFETY: the standard requires two statuses.
            unsafe { copy_status(stringify!($name), from, to) }
        }

        export!($profiled => $name);
    )*};
}

status_conversions! {
    MPI_Status_c2f PMPI_Status_c2f MPI_Status_f2c PMPI_Status_f2c
    MPI_Status_c2f08 PMPI_Status_c2f08 MPI_Status_f082c PMPI_Status_f082c
    MPI_Status_f2f08 PMPI_Status_f2f08 MPI_Status_f082f PMPI_Status_f082f
}
