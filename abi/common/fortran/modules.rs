//! The operators, constants and helpers of MPICH's and Open MPI's Fortran modules. Their `f` modules include this.
#![allow(non_upper_case_globals, non_snake_case, reason = "gfortran chooses the names")]
#![allow(clippy::eq_op, reason = "generated sizes may divide a number by itself")]

use tutti_core::error::SUCCESS;

use crate::c;
use crate::fortran::value::{abi_code, assign, finish};

include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// gfortran's table for a derived type that extends none and needs no finalizing.
#[repr(C)]
struct TypeDescription {
    hash: u32,
    size: usize,
    parent: usize,
    initial_value: &'static u32,
    copy: extern "C" fn(),
    finalize: usize,
    deallocate: usize,
}

impl TypeDescription {
    const fn new<const WORDS: usize>(hash: u32, initial: &'static [u32; WORDS], copy: extern "C" fn()) -> Self {
        let size = size_of::<[u32; WORDS]>();
        Self { hash, size, parent: 0, initial_value: &initial[0], copy, finalize: 0, deallocate: 0 }
    }
}

unsafe extern "C" fn copy_value<const SIZE: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: gfortran passes two values of the type.
    unsafe { to.copy_from(from, SIZE) };
}

extern "C" fn are_equal(one: &i32, other: &i32) -> i32 {
    (one == other).into()
}

extern "C" fn differ(one: &i32, other: &i32) -> i32 {
    (one != other).into()
}

unsafe extern "C" fn size_is<const SIZE: i32>(_variable: *const u8, size: *mut i32, ierror: *mut c::ErrorCode) {
    // SAFETY: both are INTEGERs, unless `ierror` is absent.
    unsafe {
        assign(size, SIZE);
        finish(ierror, abi_code(SUCCESS));
    }
}
