//! The Fortran entry points: `mpif.h`, the module `mpi` and the module `mpi_f08`, as gfortran calls them.
//!
//! Each ABI's library includes this folder. It uses that crate's modules `c` and `f`. The latter says which INTEGER
//! stands for a handle and where the sentinels are. A status has C's layout in every ABI, and a constant C's value.
//!
//! Every unsafe function here asks the same: that its arguments are what the standard says of them in Fortran.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "nearly every line reads a program's argument")]

/// Exports each name as a jump to `$body`. An alias would vanish from a `cdylib`'s exports.
macro_rules! export {
    ($body:path => $($name:ident)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("jmp {}", sym $body);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("b {}", sym $body);
        }
    )*};
}

/// Defines variables whose addresses are sentinels. A program that defines one too overrides it.
macro_rules! sentinels {
    ($($name:ident: $size:expr),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        static mut $name: [u8; $size] = [0; $size];
    )*};
}

mod attribute;
mod callback;
pub mod descriptor;
mod irregular;
mod removed;
mod section_type;
mod sections;
mod text;
pub mod value;

#[allow(non_snake_case, unused, improper_ctypes, improper_ctypes_definitions, clashing_extern_declarations)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod entry_points {
    use std::ffi::c_char;

    use tutti_capi::arguments::*;
    use tutti_capi::prelude::*;
    use tutti_core::errhandler::Subject;

    use super::attribute::*;
    use super::callback::{self, convert_nothing, copy_nothing, delete_nothing, duplicate};
    use super::descriptor::Descriptor;
    pub use super::irregular::*;
    use super::removed::*;
    use super::sections::Sections;
    use super::text::*;
    use super::value::*;
    use crate::c;

    include!(concat!(env!("OUT_DIR"), "/fortran.rs"));
}
