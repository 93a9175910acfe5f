//! Open MPI's ABI in Fortran. All three bindings share the sentinels.

#[path = "../../common/fortran/modules.rs"]
mod modules;

use std::ptr::without_provenance_mut;

use tutti_capi::arguments::CValue;
use tutti_core::handle::Handle;
pub use tutti_core::handle::Kind;

use crate::c;
use crate::common::own;
use crate::fortran::value::Sentinel;

pub const C_STATUS_IGNORE: usize = 0;

sentinels! {
    mpi_fortran_bottom_: 4,
    mpi_fortran_in_place_: 4,
    mpi_fortran_errcodes_ignore_: 4,
    mpi_fortran_unweighted_: 4,
    mpi_fortran_weights_empty_: 4,
    mpi_fortran_argv_null_: 1,
    mpi_fortran_argvs_null_: 1,
}

#[inline(always)]
pub fn addresses(sentinel: Sentinel) -> Option<*mut u8> {
    Some(match sentinel {
        Sentinel::Bottom => (&raw mut mpi_fortran_bottom_).cast(),
        Sentinel::InPlace => (&raw mut mpi_fortran_in_place_).cast(),
        Sentinel::BufferAutomatic => return None,
        Sentinel::StatusIgnore => c::mpi_fortran_status_ignore_.as_ptr().cast_mut().cast(),
        Sentinel::StatusesIgnore => c::mpi_fortran_statuses_ignore_.as_ptr().cast_mut().cast(),
        Sentinel::ErrcodesIgnore => (&raw mut mpi_fortran_errcodes_ignore_).cast(),
        Sentinel::Unweighted => (&raw mut mpi_fortran_unweighted_).cast(),
        Sentinel::WeightsEmpty => (&raw mut mpi_fortran_weights_empty_).cast(),
        Sentinel::ArgvNull => (&raw mut mpi_fortran_argv_null_).cast(),
        Sentinel::ArgvsNull => (&raw mut mpi_fortran_argvs_null_).cast(),
    })
}

#[inline]
pub fn handle<K: Kind>(integer: i32) -> Handle<K> {
    c::Fint(integer).load()
}

#[inline]
pub fn integer<K: Kind>(handle: Handle<K>) -> i32 {
    c::Fint::store(handle).0
}

pub fn c_keyval(keyval: i32) -> i32 {
    keyval
}

/// C's `MPI_UNWEIGHTED` and `MPI_WEIGHTS_EMPTY`.
pub fn c_weights() -> [*mut i32; 2] {
    [own::MPI_UNWEIGHTED, own::MPI_WEIGHTS_EMPTY].map(|value| without_provenance_mut(value as usize))
}
