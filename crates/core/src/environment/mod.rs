//! Facts about this library and the machine that it runs on.

mod allocation;
pub mod fortran;
pub(crate) mod memory_kinds;
pub mod simulation;

pub use crate::runtime::link::processor_name;
pub use tutti_sys::clock;
use tutti_sys::topology::Topology;

pub use self::allocation::Allocations;
use crate::comm::LEVELS;
use crate::info::Info;

/// The version and subversion of the standard.
pub const VERSION: (i32, i32) = (5, 0);
pub const ABI_VERSION: (i32, i32) = (1, 0);
pub const LIBRARY_VERSION: &str = concat!("Tutti ", env!("CARGO_PKG_VERSION"), ", MPI 5.0");

/// The sizes of the integer types that the standard ABI leaves to the platform.
pub fn abi_info() -> Info {
    let sizes = [("aint", size_of::<isize>()), ("count", size_of::<i64>()), ("offset", size_of::<i64>())];
    sizes.into_iter().map(|(name, size)| (format!("mpi_{name}_size"), size.to_string())).collect()
}

/// For each kind of part of the machine, whether this process is bound within a single one. The names are hwloc's,
/// which are the ones that programs look for.
pub fn hardware_info() -> Info {
    let topology = Topology::allowed();
    LEVELS.into_iter().map(|level| (level.name, (topology.parts(level.part).len() == 1).to_string())).collect()
}
