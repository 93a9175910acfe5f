//! Decides which CPUs each rank may run on.

use tutti_params::placement::{BindTo, Level, MapBy};
use tutti_sys::topology::{Part, Topology};

use crate::fault::{Fault, Result};

pub type Cpus = Vec<u32>;

/// What the user asked for. `None` leaves it to us.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wishes {
    pub bind_to: Option<BindTo>,
    pub map_by: Option<MapBy>,
    pub cores_per_rank: Option<u32>,
}

/// The CPUs of each rank, or `None` to leave all ranks unbound.
pub fn place(topology: &Topology, ranks: usize, wishes: Wishes) -> Result<Option<Vec<Cpus>>> {
    let cores_per_rank = wishes.map_by.and_then(|map_by| map_by.cores_per_rank).or(wishes.cores_per_rank);
    let binding = match (wishes.bind_to, cores_per_rank) {
        (Some(BindTo::None), _) => return Ok(None),
        (Some(BindTo::Parts(Level::Thread, _)), Some(count)) => Some((Level::Thread, count)),
        (_, Some(count)) => Some((Level::Core, count)),
        (Some(BindTo::Parts(level, count)), None) => Some((level, count)),
        (None, None) if ranks > topology.cpus().len() || (ranks == 1 && wishes.map_by.is_none()) => return Ok(None),
        (None, None) => None,
    };
    let (level, ranks_per_turn) = match wishes.map_by {
        // A rank that is wider than a core takes the next free ones.
        Some(MapBy { level: Level::Core | Level::Thread, .. }) if binding.is_some_and(|(_, count)| count > 1) => {
            (Level::Node, 1)
        }
        Some(map_by) => (map_by.level, map_by.ranks_per_part.unwrap_or(1) as usize),
        None => (Level::Node, 1),
    };

    let homes = parts(topology, level);
    let units = parts(topology, binding.map_or(Level::Core, |(level, _)| level));
    let mut placed = vec![Cpus::new(); ranks];
    for (index, home) in homes.iter().enumerate() {
        let residents: Vec<usize> = (0..ranks).filter(|rank| rank / ranks_per_turn % homes.len() == index).collect();
        let units: Vec<&Cpus> = units.iter().filter(|unit| unit.iter().any(|cpu| home.contains(cpu))).collect();
        for (position, &rank) in residents.iter().enumerate() {
            placed[rank] = match binding {
                Some((_, count)) => consecutive(&units, position, count as usize)?,
                None => share(home, &units, position, residents.len()),
            };
        }
    }
    Ok(Some(placed))
}

/// How many ranks fill a `ppr` pattern once.
pub fn pattern_size(topology: &Topology, map_by: MapBy) -> Option<u32> {
    Some(map_by.ranks_per_part?.saturating_mul(parts(topology, map_by.level).len() as u32))
}

/// The parts of one kind, with those of one package and memory node together.
fn parts(topology: &Topology, level: Level) -> Vec<Cpus> {
    let mut parts = topology.parts(match level {
        Level::Thread | Level::Core => Part::Core,
        Level::L1Cache => Part::Cache(1),
        Level::L2Cache => Part::Cache(2),
        Level::L3Cache => Part::Cache(3),
        Level::Numa => Part::Numa,
        Level::Package => Part::Package,
        Level::Node => Part::Machine,
    });
    if parts.len() > 2 {
        let larger = [Part::Package, Part::Numa].map(|part| topology.parts(part));
        parts.sort_by_cached_key(|part| {
            larger.each_ref().map(|all| all.iter().position(|cpus| cpus.contains(&part[0])))
        });
    }
    if level == Level::Thread { parts.concat().into_iter().map(|cpu| vec![cpu]).collect() } else { parts }
}

/// The `position`th run of `count` units, starting over when they run out.
fn consecutive(units: &[&Cpus], position: usize, count: usize) -> Result<Cpus> {
    if count > units.len() {
        return Err(Fault::usage(format!(
            "cannot bind a rank to {count} cores or other parts: its place has {}",
            units.len()
        )));
    }
    Ok((0..count).flat_map(|offset| units[(position * count + offset) % units.len()]).copied().collect())
}

/// An equal share of `home`: whole cores if there are enough, else hardware threads, else all of it.
fn share(home: &Cpus, cores: &[&Cpus], position: usize, sharers: usize) -> Cpus {
    let range = |len: usize| position * len / sharers..(position + 1) * len / sharers;
    let cpus_of =
        |cores: &[&Cpus]| cores.iter().copied().flatten().copied().filter(|cpu| home.contains(cpu)).collect::<Cpus>();
    if sharers <= cores.len() {
        cpus_of(&cores[range(cores.len())])
    } else if sharers <= home.len() {
        cpus_of(cores)[range(home.len())].to_vec()
    } else {
        home.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tutti_params::kind::Kind;
    use tutti_sys::topology::format_cpu_list;

    use super::*;

    /// Places ranks on two packages of four cores. The cores alternate between the packages, and CPUs n and n + 8
    /// share one.
    fn placed(ranks: usize, bind_to: &str, map_by: &str) -> String {
        let system = tempfile::tempdir().unwrap();
        for cpu in 0..16 {
            let folder = system.path().join(format!("cpu/cpu{cpu}/topology"));
            let package: Cpus = (cpu % 2..16).step_by(2).collect();
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("thread_siblings_list"), format!("{},{}\n", cpu % 8, cpu % 8 + 8)).unwrap();
            fs::write(folder.join("core_siblings_list"), format_cpu_list(&package)).unwrap();
        }
        let wishes = Wishes { bind_to: BindTo::parse(bind_to), map_by: MapBy::parse(map_by), cores_per_rank: None };
        match place(&Topology::at(system.path(), (0..16).collect()), ranks, wishes) {
            Ok(Some(all)) => all.iter().map(|cpus| format_cpu_list(cpus)).collect::<Vec<_>>().join(" "),
            Ok(None) => "unbound".into(),
            Err(fault) => fault.message,
        }
    }

    #[test]
    fn by_default_ranks_share_out_the_cores() {
        assert_eq!(placed(1, "", ""), "unbound");
        assert_eq!(placed(2, "", ""), "0,2,4,6,8,10,12,14 1,3,5,7,9,11,13,15");
        assert_eq!(placed(8, "", ""), "0,8 2,10 4,12 6,14 1,9 3,11 5,13 7,15");
        assert_eq!(placed(16, "", ""), "0 8 2 10 4 12 6 14 1 9 3 11 5 13 7 15");
        assert_eq!(placed(17, "", ""), "unbound");
    }

    #[test]
    fn wishes_are_followed() {
        assert_eq!(placed(2, "none", "socket"), "unbound");
        assert_eq!(placed(3, "core", ""), "0,8 2,10 4,12");
        assert_eq!(placed(3, "core", "socket"), "0,8 1,9 2,10");
        assert_eq!(placed(3, "hwthread", "core"), "0 2 4");
        assert_eq!(placed(4, "core", "ppr:2:package"), "0,8 2,10 1,9 3,11");
        assert_eq!(placed(2, "", "slot:PE=2"), "0,2,8,10 4,6,12,14");
        assert_eq!(placed(2, "core:2", "socket"), "0,2,8,10 1,3,9,11");
        assert_eq!(placed(2, "socket", "core"), "0,2,4,6,8,10,12,14 0,2,4,6,8,10,12,14");
        assert!(placed(9, "core", "").ends_with("7,15 0,8"));
        assert!(placed(2, "", "socket:PE=5").starts_with("cannot bind a rank to 5 "));
    }
}
