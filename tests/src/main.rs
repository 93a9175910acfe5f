//! End-to-end tests: real programs and build systems on an installed Tutti.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TUTTITEST_PREFIX` | The install to test. Without it, a development build is installed first |
//! | `TUTTITEST_NO_SKIPS`, or `CI=true` | A test that lacks an optional package fails |
//! | `TUTTITEST_VALGRIND` | Every rank of every case runs under valgrind, which must have nothing to say |
//! | `TUTTITEST_MPI_ABI_H` | MPICH's `mpi_abi.h`, to compare our header with |
//! | `TUTTITEST_UCC` | The prefix of a UCC, with its headers |
//! | `TUTTITEST_OPEN_MPI_5` | The prefix of an Open MPI 5.0, to compare our library for its ABI with |

mod bad_arguments;
mod builds;
mod case;
mod daemons;
mod faults;
mod fortran;
mod inspect;
mod installing;
mod interface;
mod job;
mod mpich_abi;
mod needs;
mod open_mpi;
mod paths;
mod prebuilt;
mod profile;
mod readme;
mod shmem;
mod shmem_interface;
mod simulated_processes;
mod simulated_times;
mod simulation;
mod tuning;
mod ucc;
mod valgrind;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed};

type Result<T = ()> = std::result::Result<T, Failed>;

fn main() -> ExitCode {
    let trials = [
        case::trials(),
        daemons::trials(),
        inspect::trials(),
        interface::trials(),
        bad_arguments::trials(),
        builds::trials(),
        fortran::trials(),
        mpich_abi::trials(),
        prebuilt::trials(),
        open_mpi::trials(),
        profile::trials(),
        readme::trials(),
        shmem_interface::trials(),
        shmem::trials(),
        simulated_processes::trials(),
        simulation::trials(),
        simulated_times::trials(),
        tuning::trials(),
        ucc::trials(),
        // Last, since their builds would starve the others.
        installing::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}

fn ensure(holds: bool, otherwise: impl std::fmt::Display) -> Result {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
