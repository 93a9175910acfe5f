//! Procedures whose Fortran arguments are not C's, or that only Fortran has.

use std::ptr::null_mut;

use tutti_capi::arguments::{null_argument, without_lock};
use tutti_core::errhandler::Subject;
use tutti_core::error::SUCCESS;
use tutti_core::handle::kind;

use super::descriptor::Descriptor;
use super::entry_points::{buffer_detach, comm_detach_buffer, session_detach_buffer};
use super::value::{HandleSlot, Integer, Sentinel, abi_code, assign, finish, value_of};
use crate::c;

type Code = *mut c::ErrorCode;

#[allow(improper_ctypes)]
unsafe extern "C-unwind" {
    fn PMPI_Init(argc: *mut u8, argv: *mut u8) -> c::ErrorCode;
    fn PMPI_Init_thread(argc: *mut u8, argv: *mut u8, required: i32, provided: *mut i32) -> c::ErrorCode;
    fn PMPI_Info_create_env(argc: i32, argv: *mut u8, info: *mut c::Info) -> c::ErrorCode;
    fn PMPI_Pcontrol(level: i32) -> c::ErrorCode;
}

pub unsafe extern "C-unwind" fn init(ierror: Code) {
    finish(ierror, PMPI_Init(null_mut(), null_mut()));
}

pub unsafe extern "C-unwind" fn init_thread(required: *mut i32, provided: *mut i32, ierror: Code) {
    finish(ierror, PMPI_Init_thread(null_mut(), null_mut(), value_of(required), provided));
}

pub unsafe extern "C-unwind" fn info_create_env(info: *mut Integer<kind::Info>, ierror: Code) {
    finish(ierror, PMPI_Info_create_env(0, null_mut(), HandleSlot::output(info).pointer()));
}

pub unsafe extern "C-unwind" fn pcontrol(level: *mut i32) {
    PMPI_Pcontrol(value_of(level));
}

pub unsafe extern "C-unwind" fn buffer_detach_classic(_: *mut u8, size: *mut i32, ierror: Code) {
    buffer_detach([0usize].as_mut_ptr().cast(), size, ierror);
}

pub unsafe extern "C-unwind" fn comm_detach_buffer_classic(
    comm: *mut Integer<kind::Comm>,
    _: *mut u8,
    size: *mut i32,
    ierror: Code,
) {
    comm_detach_buffer(comm, [0usize].as_mut_ptr().cast(), size, ierror);
}

pub unsafe extern "C-unwind" fn session_detach_buffer_classic(
    session: *mut Integer<kind::Session>,
    _: *mut u8,
    size: *mut i32,
    ierror: Code,
) {
    session_detach_buffer(session, [0usize].as_mut_ptr().cast(), size, ierror);
}

/// Its work is done by being a call that the compiler cannot see into.
pub extern "C" fn f_sync_reg() {}

#[allow(dead_code, reason = "Open MPI has a procedure for each type instead")]
pub unsafe extern "C" fn sizeof(variable: &Descriptor, size: *mut i32, ierror: Code) {
    assign(size, variable.element_size as i32);
    finish(ierror, abi_code(SUCCESS));
}

pub unsafe extern "C-unwind" fn status_f2f08(from: *mut c::Status, to: *mut c::Status, ierror: Code) {
    finish(ierror, copy_status("MPI_Status_f2f08", from, to));
}

pub unsafe extern "C-unwind" fn status_f082f(from: *mut c::Status, to: *mut c::Status, ierror: Code) {
    finish(ierror, copy_status("MPI_Status_f082f", from, to));
}

/// A status has one layout in C and in all of Fortran's bindings.
pub unsafe fn copy_status(call: &'static str, from: *mut c::Status, to: *mut c::Status) -> c::ErrorCode {
    let is_missing = |status: *mut c::Status| {
        status.addr() <= 1 || Sentinel::StatusIgnore.is_at(status) || Sentinel::StatusesIgnore.is_at(status)
    };
    abi_code(without_lock(call, Subject::None, || {
        if is_missing(from) || is_missing(to) {
            return Err(null_argument("status (or MPI_STATUS_IGNORE)"));
        }
        assign(to, value_of(from));
        Ok(())
    }))
}
