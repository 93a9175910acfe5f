//! The constants that MPICH's header leaves to the linker.

use std::ffi::c_void;

use crate::c;
use crate::common::own;

// Programs read these three as pointers, and only hand them back.
#[unsafe(no_mangle)]
pub static MPI_UNWEIGHTED: usize = 10;
#[unsafe(no_mangle)]
pub static MPI_WEIGHTS_EMPTY: usize = 11;
#[unsafe(no_mangle)]
static MPI_T_PVAR_ALL_HANDLES: usize = c::ALL_PVAR_HANDLES;

/// `MPI_COMM_DUP_FN` and its kin, which a program may also call itself.
#[unsafe(no_mangle)]
pub extern "C" fn MPIR_Dup_fn(
    _object: i32,
    _keyval: i32,
    _extra_state: *mut c_void,
    value: *mut c_void,
    copy: &mut *mut c_void,
    is_copied: &mut i32,
) -> i32 {
    (*copy, *is_copied) = (value, 1);
    own::MPI_SUCCESS
}
