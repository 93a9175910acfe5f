//! MPICH's ABI in Fortran. Each sentinel is in a common block for `mpif.h`, and is another variable for `mpi_f08`.

#[path = "../../common/fortran/modules.rs"]
mod modules;

use std::ptr::without_provenance_mut;

use tutti_capi::arguments::CValue;
use tutti_core::handle::Handle;

pub use crate::c::Numbered as Kind;
use crate::common::own;
use crate::fortran::entry_points::{status_f2f08, status_f082f};
use crate::fortran::value::Sentinel;
use crate::{c, data};

pub const C_STATUS_IGNORE: usize = own::MPI_STATUS_IGNORE as usize;

sentinels! {
    mpipriv1_: 28,
    mpipriv2_: 24,
    mpiprivc_: 2,
    mpifcmb5_: 4,
    mpifcmb9_: 4,
    mpifcmba_: 4,
    MPIR_F08_MPI_BOTTOM: 4,
    MPIR_F08_MPI_IN_PLACE: 4,
    MPIR_F08_MPI_STATUS_IGNORE_OBJ: 20,
    MPIR_F08_MPI_STATUSES_IGNORE_OBJ: 20,
    __mpi_f08_link_constants_MOD_mpi_buffer_automatic: 4,
    __mpi_f08_link_constants_MOD_mpi_errcodes_ignore: 4,
    __mpi_f08_link_constants_MOD_mpi_unweighted: 4,
    __mpi_f08_link_constants_MOD_mpi_weights_empty: 4,
    __mpi_f08_link_constants_MOD_mpi_argv_null: 1,
    __mpi_f08_link_constants_MOD_mpi_argvs_null: 1,
}

#[inline(always)]
pub const fn addresses(sentinel: Sentinel) -> [*mut u8; 2] {
    macro_rules! at {
        ($block:ident + $offset:literal, $variable:ident) => {
            [(&raw mut $block).cast::<u8>().wrapping_add($offset), (&raw mut $variable).cast()]
        };
    }
    match sentinel {
        Sentinel::Bottom => at!(mpipriv1_ + 0, MPIR_F08_MPI_BOTTOM),
        Sentinel::InPlace => at!(mpipriv1_ + 4, MPIR_F08_MPI_IN_PLACE),
        Sentinel::BufferAutomatic => at!(mpifcmba_ + 0, __mpi_f08_link_constants_MOD_mpi_buffer_automatic),
        Sentinel::StatusIgnore => at!(mpipriv1_ + 8, MPIR_F08_MPI_STATUS_IGNORE_OBJ),
        Sentinel::StatusesIgnore => at!(mpipriv2_ + 0, MPIR_F08_MPI_STATUSES_IGNORE_OBJ),
        Sentinel::ErrcodesIgnore => at!(mpipriv2_ + 20, __mpi_f08_link_constants_MOD_mpi_errcodes_ignore),
        Sentinel::Unweighted => at!(mpifcmb5_ + 0, __mpi_f08_link_constants_MOD_mpi_unweighted),
        Sentinel::WeightsEmpty => at!(mpifcmb9_ + 0, __mpi_f08_link_constants_MOD_mpi_weights_empty),
        Sentinel::ArgvNull => at!(mpiprivc_ + 1, __mpi_f08_link_constants_MOD_mpi_argv_null),
        Sentinel::ArgvsNull => at!(mpiprivc_ + 0, __mpi_f08_link_constants_MOD_mpi_argvs_null),
    }
}

#[inline]
pub fn handle<K: Kind>(integer: i32) -> Handle<K> {
    c::Fint(integer).load()
}

#[inline]
pub fn integer<K: Kind>(handle: Handle<K>) -> i32 {
    c::Fint::store(handle).0
}

/// A predefined key is one higher in Fortran, where it is even.
pub fn c_keyval(keyval: i32) -> i32 {
    let below = keyval.wrapping_sub(1);
    let is_predefined = matches!(below, own::MPI_TAG_UB..=own::MPI_APPNUM | own::MPI_WIN_BASE..=own::MPI_WIN_MODEL);
    if is_predefined && keyval % 2 == 0 { below } else { keyval }
}

/// C's `MPI_UNWEIGHTED` and `MPI_WEIGHTS_EMPTY`.
pub fn c_weights() -> [*mut i32; 2] {
    [data::MPI_UNWEIGHTED, data::MPI_WEIGHTS_EMPTY].map(without_provenance_mut)
}

// How C knows Fortran's sentinels.
#[unsafe(no_mangle)]
static mut MPI_F_STATUS_IGNORE: *mut u8 = addresses(Sentinel::StatusIgnore)[0];
#[unsafe(no_mangle)]
static mut MPI_F_STATUSES_IGNORE: *mut u8 = addresses(Sentinel::StatusesIgnore)[0];
#[unsafe(no_mangle)]
static mut MPI_F08_STATUS_IGNORE: *mut u8 = addresses(Sentinel::StatusIgnore)[1];
#[unsafe(no_mangle)]
static mut MPI_F08_STATUSES_IGNORE: *mut u8 = addresses(Sentinel::StatusesIgnore)[1];

export!(status_f2f08 => __mpi_f08_types_MOD_mpi_status_f2f08 __mpi_f08_types_MOD_pmpi_status_f2f08);
export!(status_f082f => __mpi_f08_types_MOD_mpi_status_f082f __mpi_f08_types_MOD_pmpi_status_f082f);
