//! Start, end and queries.

use tutti_shmem::{self as shmem, Call};
pub use tutti_shmem::{finalize, init, my_pe, n_pes};

use crate::required;

pub unsafe fn init_thread(requested: i32, provided: *mut i32, call: Call) -> i32 {
    let provided = required(provided, "provided", call);
    let Some(level) = shmem::init_thread(call, requested) else { return 1 };
    provided.write(level);
    0
}

pub fn start_pes(_unused: i32, call: Call) {
    shmem::start_pes(call);
}

pub fn global_exit(status: i32, _: Call) {
    shmem::global_exit(status);
}

pub unsafe fn query_initialized(initialized: *mut i32, call: Call) {
    required(initialized, "initialized", call).write(shmem::is_initialized().into());
}

pub unsafe fn query_thread(provided: *mut i32, call: Call) {
    required(provided, "provided", call).write(shmem::query_thread(call));
}

pub fn pe_accessible(pe: i32, call: Call) -> i32 {
    shmem::pe_accessible(call, pe).into()
}

pub unsafe fn addr_accessible(address: *const u8, pe: i32, call: Call) -> i32 {
    shmem::addr_accessible(call, address, pe).into()
}

pub unsafe fn ptr(address: *const u8, pe: i32, call: Call) -> *mut u8 {
    shmem::ptr(call, address, pe)
}

pub unsafe fn version(major: *mut i32, minor: *mut i32, call: Call) {
    required(major, "major", call).write(shmem::VERSION.0);
    required(minor, "minor", call).write(shmem::VERSION.1);
}

pub unsafe fn name(name: *mut u8, call: Call) {
    required(name, "name", call).copy_from(shmem::NAME.as_ptr(), shmem::NAME.len());
    name.add(shmem::NAME.len()).write(0);
}

/// The standard leaves this call to the profiling tools that replace it.
pub fn pcontrol(_level: i32, _: Call) {}

/// Caches are coherent, so the calls that manage them have nothing to do.
pub fn cache(_: Call) {}

pub fn cache_line(_address: *mut u8, _: Call) {}
