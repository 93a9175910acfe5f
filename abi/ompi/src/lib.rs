//! `libmpi.so.40`, the library of Open MPI 4 and 5.

pub mod c;
#[path = "../../common/coded.rs"]
mod coded;
#[path = "../../common/mod.rs"]
mod common;
mod cxx;
mod extensions;
mod key_functions;
mod objects;
#[macro_use]
#[path = "../../common/fortran/mod.rs"]
mod fortran;
// After `fortran`, whose macros it uses.
mod f;

// Exports OpenSHMEM.
use tutti_shmem_capi as _;
