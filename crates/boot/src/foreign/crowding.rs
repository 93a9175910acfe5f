//! Whether a node's ranks outnumber the CPUs that they may keep busy.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tutti_sys::cgroup;
use tutti_sys::topology::{Topology, format_cpu_list, parse_cpu_list};

use crate::fields::records;

records! {
    /// What one rank may use.
    pub struct Allowance {
        /// A list such as "0-3,8".
        pub cpus: String,
        pub quota: Option<Quota>,
    }

    /// The tightest limit on CPU time among a rank's cgroups.
    pub struct Quota {
        /// Ranks with the same one share the limit.
        pub cgroup: u64,
        pub millicpus: u64,
    }
}

impl Allowance {
    pub fn of_this_process() -> Self {
        let quota = cgroup::cpu_limit(Path::new("/")).and_then(|limit| {
            Some(Quota { cgroup: limit.file.parent()?.metadata().ok()?.ino(), millicpus: limit.amount })
        });
        Self { cpus: format_cpu_list(Topology::allowed().cpus()), quota }
    }
}

pub(super) fn is_crowded(ranks: &[&Allowance]) -> bool {
    let cpus: BTreeSet<u32> = ranks.iter().filter_map(|rank| parse_cpu_list(&rank.cpus)).flatten().collect();
    let quotas: Option<BTreeMap<u64, u64>> =
        ranks.iter().map(|rank| rank.quota.as_ref().map(|quota| (quota.cgroup, quota.millicpus))).collect();
    ranks.len() > cpus.len() || quotas.is_some_and(|quotas| ranks.len() as u64 * 1000 > quotas.values().sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crowded(ranks: &[(&str, Option<(u64, u64)>)]) -> bool {
        let quota = |(cgroup, millicpus)| Quota { cgroup, millicpus };
        let ranks: Vec<_> =
            ranks.iter().map(|&(cpus, limit)| Allowance { cpus: cpus.into(), quota: limit.map(quota) }).collect();
        is_crowded(&ranks.iter().collect::<Vec<_>>())
    }

    #[test]
    fn ranks_are_counted_against_all_their_cpus_and_quotas() {
        assert!(!crowded(&[("0", None), ("1", None)]));
        assert!(crowded(&[("0-1", None), ("1", None), ("0", None)]));
        assert!(crowded(&[("0", Some((5, 1500))), ("1", Some((5, 1500)))]));
        assert!(!crowded(&[("0-7", Some((5, 1000))), ("0-7", Some((6, 1000)))]));
    }
}
