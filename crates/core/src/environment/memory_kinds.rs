//! Memory allocation kinds. A list is like "system,mpi:alloc_mem", in which restrictors follow a colon.

pub const SUPPORTED_KEY: &str = "mpi_memory_alloc_kinds";
pub const ASSERTED_KEY: &str = "mpi_assert_memory_alloc_kinds";

const ALWAYS: [&str; 2] = ["mpi", "system"];
const MPI_RESTRICTORS: [&str; 3] = ["alloc_mem", "win_allocate", "win_allocate_shared"];

/// The supported kinds among `requested`, spelt as they were, and then those that always work.
pub fn granted(requested: &str) -> String {
    let mut kinds = Vec::new();
    for kind in requested.split(',').map(str::trim).filter(|kind| is_supported(kind)).chain(ALWAYS) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds.join(",")
}

pub fn are_supported(kinds: &str) -> bool {
    kinds.split(',').map(str::trim).all(is_supported)
}

fn is_supported(kind: &str) -> bool {
    match kind.split_once(':') {
        Some((name, restrictors)) => name == "mpi" && restrictors.split(':').all(|one| MPI_RESTRICTORS.contains(&one)),
        None => ALWAYS.contains(&kind),
    }
}
