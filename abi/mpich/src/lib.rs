//! `libmpi.so.12`, the library of MPICH's ABI, which Intel MPI and Cray MPICH share.

pub mod c;
#[path = "../../common/mod.rs"]
mod common;
mod data;
mod extensions;
#[macro_use]
#[path = "../../common/fortran/mod.rs"]
mod fortran;
// After `fortran`, whose macros it uses.
mod f;
