//! Which parts of the machine a process is bound within.

use tutti_sys::topology::{Part, Topology};

pub const SHARED_MEMORY: &str = "mpi_shared_memory";

#[derive(Clone, Copy)]
pub struct Level {
    pub part: Part,
    pub name: &'static str,
}

/// A node and its parts, largest first, under the names that other MPI libraries use for them.
pub const LEVELS: [Level; 8] = [
    Level { part: Part::Machine, name: "hwloc://Machine" },
    Level { part: Part::Package, name: "hwloc://Package" },
    Level { part: Part::Numa, name: "hwloc://NUMANode" },
    Level { part: Part::Cache(3), name: "hwloc://L3Cache" },
    Level { part: Part::Cache(2), name: "hwloc://L2Cache" },
    Level { part: Part::Cache(1), name: "hwloc://L1Cache" },
    Level { part: Part::Core, name: "hwloc://Core" },
    Level { part: Part::Thread, name: "hwloc://PU" },
];

/// Reads a value of `mpi_hw_resource_type`, in any letter case and with or without "hwloc://".
pub fn part_named(name: &str) -> Option<Part> {
    let name = name.trim().to_ascii_lowercase();
    Some(match name.strip_prefix("hwloc://").unwrap_or(&name) {
        SHARED_MEMORY | "machine" | "node" | "host" => Part::Machine,
        "package" | "socket" => Part::Package,
        "numanode" | "numa" => Part::Numa,
        "l3cache" | "l3ucache" | "l3dcache" => Part::Cache(3),
        "l2cache" | "l2ucache" | "l2dcache" => Part::Cache(2),
        "l1cache" | "l1ucache" | "l1dcache" => Part::Cache(1),
        "core" => Part::Core,
        "pu" | "hwthread" => Part::Thread,
        _ => return None,
    })
}

/// For each kind of part, the number on this node of the one that this thread is bound within, unless it may run in several.
pub fn places<const N: usize>(parts: [Part; N]) -> [Option<i32>; N] {
    // The usual split needs nothing from sysfs.
    if parts.iter().all(|&part| part == Part::Machine) {
        return [Some(0); N];
    }
    let (machine, allowed) = (Topology::machine(), Topology::allowed());
    parts.map(|part| holder(&machine.parts(part), allowed.cpus()))
}

fn holder(parts: &[Vec<u32>], cpus: &[u32]) -> Option<i32> {
    parts.iter().position(|part| cpus.iter().all(|cpu| part.contains(cpu))).map(|index| index as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reported_names_can_be_asked_for() {
        for level in LEVELS {
            assert_eq!(part_named(level.name), Some(level.part));
        }
        assert_eq!([part_named(" Socket "), part_named("gpu")], [Some(Part::Package), None]);
    }

    #[test]
    fn a_binding_across_parts_is_in_none() {
        let cores = [vec![0, 2], vec![1, 3]];
        assert_eq!([&[3][..], &[0, 2], &[0, 1]].map(|cpus| holder(&cores, cpus)), [Some(1), Some(0), None]);
    }
}
