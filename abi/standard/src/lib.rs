//! `libmpi_abi.so.1`, the library of the MPI 5.0 standard ABI.

pub mod c;
#[path = "../../common/mod.rs"]
mod common;
#[macro_use]
#[path = "../../common/fortran/mod.rs"]
mod fortran;
// After `fortran`, whose macros it uses.
mod f;
mod smpi;

// Exports OpenSHMEM.
use tutti_shmem_capi as _;
