//! Binds the ranks of one host to its CPUs. Each host does this for itself, since hosts differ.

use std::collections::BTreeSet;

use tutti_params::kind::Kind;
use tutti_params::placement::{BindTo, MapBy};
use tutti_sys::socket::Listener;
use tutti_sys::topology::{Topology, format_cpu_list, parse_cpu_list, usable_cpu_count};

use super::placement::{self, Cpus, place};
use crate::fault::{Fault, Result};

/// What the user asked for, in terms that hold on any host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wishes {
    pub placement: placement::Wishes,
    pub cpu_set: Option<Cpus>,
}

impl Wishes {
    pub fn encode(&self) -> String {
        let placement::Wishes { bind_to, map_by, cores_per_rank } = &self.placement;
        let cpus = self.cpu_set.as_deref().map(format_cpu_list).unwrap_or_default();
        [<Option<BindTo>>::show(bind_to), <Option<MapBy>>::show(map_by), <Option<u32>>::show(cores_per_rank), cpus]
            .join(" ")
    }

    pub fn decode(text: &str) -> Option<Self> {
        let [bind_to, map_by, cores, cpus] = text.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let placement = placement::Wishes {
            bind_to: <Option<BindTo>>::parse(bind_to)?,
            map_by: <Option<MapBy>>::parse(map_by)?,
            cores_per_rank: <Option<u32>>::parse(cores)?.filter(|&cores| cores > 0),
        };
        Some(Self { placement, cpu_set: if cpus.is_empty() { None } else { Some(parse_cpu_list(cpus)?) } })
    }

    /// For spawned ranks, which are not bound, since the earlier ones have their cores.
    pub fn unbound(&self) -> Self {
        let placement = placement::Wishes { bind_to: Some(BindTo::None), ..placement::Wishes::default() };
        Self { placement, cpu_set: self.cpu_set.clone() }
    }

    /// The CPUs of this host that ranks may use.
    pub fn topology(&self) -> Result<Topology> {
        let mut topology = Topology::allowed();
        if let Some(wanted) = &self.cpu_set {
            if let Some(cpu) = wanted.iter().find(|cpu| !topology.cpus().contains(cpu)) {
                let allowed = format_cpu_list(topology.cpus());
                return Err(Fault::usage(format!("--cpu-set names CPU {cpu}, but only {allowed} may be used")));
            }
            topology.retain(|cpu| wanted.contains(cpu));
        }
        Ok(topology)
    }
}

#[derive(Default)]
pub struct Binding {
    /// For each of the host's ranks in turn.
    pub cpus: Option<Vec<Cpus>>,
    pub is_crowded: bool,
    allowed: Cpus,
    /// Tells other jobs that this one has bound its ranks.
    _claim: Option<Listener>,
}

impl Binding {
    /// For `ranks` new ranks on this host, beside `running` earlier ones.
    pub fn settle(wishes: &Wishes, ranks: u32, running: u32) -> Result<Self> {
        if ranks == 0 {
            return Ok(Self::default());
        }
        let topology = wishes.topology()?;
        let usable_cpus = usable_cpus(&topology);
        let (mut cpus, claim) = bind(&topology, ranks, usable_cpus, wishes.placement)?;
        if wishes.cpu_set.is_some() {
            cpus.get_or_insert_with(|| vec![topology.cpus().to_vec(); ranks as usize]);
        }
        let bound_cpus = cpus.as_ref().map(|all| all.iter().flatten().collect::<BTreeSet<_>>().len() as u32);
        let is_crowded = ranks.saturating_add(running) > usable_cpus.min(bound_cpus.unwrap_or(u32::MAX));
        Ok(Self { cpus, is_crowded, allowed: topology.cpus().to_vec(), _claim: claim })
    }

    /// A line for each of the host's ranks.
    pub fn report(&self, ranks: &[u32]) -> Vec<String> {
        let line = |(seat, rank): (usize, &u32)| match &self.cpus {
            Some(cpus) => format!("rank {rank} is bound to CPUs {}", format_cpu_list(&cpus[seat])),
            None => format!("rank {rank} is not bound, and may use CPUs {}", format_cpu_list(&self.allowed)),
        };
        ranks.iter().enumerate().map(line).collect()
    }
}

pub fn usable_cpus(topology: &Topology) -> u32 {
    usable_cpu_count().min(topology.cpus().len()) as u32
}

/// Unasked, only one job at a time binds to a set of CPUs. The kernel can then move the ranks of others to idle ones.
fn bind(
    topology: &Topology,
    size: u32,
    usable_cpus: u32,
    wishes: placement::Wishes,
) -> Result<(Option<Vec<Cpus>>, Option<Listener>)> {
    let is_unasked = wishes == placement::Wishes::default();
    if is_unasked && size > usable_cpus {
        return Ok((None, None));
    }
    let Some(bindings) = place(topology, size as usize, wishes)? else { return Ok((None, None)) };
    let claim = Listener::bind(&format!("tutti-cpus-{:.80}", format_cpu_list(topology.cpus()))).ok();
    Ok(((claim.is_some() || !is_unasked).then_some(bindings), claim))
}

#[cfg(test)]
mod tests {
    use tutti_params::placement::Level;
    use tutti_sys::process;

    use super::*;

    #[test]
    fn only_one_job_at_a_time_binds_unasked() {
        // CPUs that no real job, and no other run of this test, has.
        let first = 10_000 + process::id() as u32;
        let topology = Topology::at("", vec![first, first + 1]);
        let binds = |size, wishes| bind(&topology, size, 2, wishes).unwrap().0.is_some();
        let unasked = placement::Wishes::default();
        let earlier = bind(&topology, 2, 2, unasked).unwrap();
        assert!(earlier.0.is_some());
        assert!(!binds(2, unasked));
        assert!(binds(2, placement::Wishes { bind_to: Some(BindTo::Parts(Level::Core, 1)), ..unasked }));
        drop(earlier);
        assert!(binds(2, unasked));
        assert!(!binds(3, unasked));
    }

    #[test]
    fn wishes_survive_the_way_to_another_host() {
        let placement = placement::Wishes {
            bind_to: BindTo::parse("core:2"),
            map_by: MapBy::parse("ppr:2:socket:PE=3:nolocal:oversubscribe"),
            cores_per_rank: Some(4),
        };
        for wishes in [Wishes::default(), Wishes { placement, cpu_set: Some(vec![0, 1, 2, 8]) }] {
            assert_eq!(Wishes::decode(&wishes.encode()), Some(wishes));
        }
    }
}
