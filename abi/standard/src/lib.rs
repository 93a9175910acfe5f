//! `libmpi_abi.so.1`, the library of the MPI 5.0 standard ABI.

pub mod c;

#[allow(non_snake_case, unused, clippy::all, clippy::undocumented_unsafe_blocks)]
mod entry_points {
    use std::ffi::c_char;

    use tutti_capi::arguments::*;
    use tutti_capi::prelude::*;
    use tutti_mpi::errhandler::Subject;

    use crate::c;

    include!(concat!(env!("OUT_DIR"), "/entry_points.rs"));
}

/// The hook belongs to this library's own copy of `std`, so a Rust program that loads it keeps its own.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = tutti_capi::arguments::abort_on_panic;
