//! Whether a node's ranks outnumber the CPUs that they may keep busy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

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
        let cgroups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self {
            cpus: format_cpu_list(Topology::allowed().cpus()),
            quota: tightest(Path::new("/sys/fs/cgroup"), &cgroups),
        }
    }
}

pub(super) fn is_crowded(ranks: &[&Allowance]) -> bool {
    let cpus: BTreeSet<u32> = ranks.iter().filter_map(|rank| parse_cpu_list(&rank.cpus)).flatten().collect();
    let quotas: Option<BTreeMap<u64, u64>> =
        ranks.iter().map(|rank| rank.quota.as_ref().map(|quota| (quota.cgroup, quota.millicpus))).collect();
    ranks.len() > cpus.len() || quotas.is_some_and(|quotas| ranks.len() as u64 * 1000 > quotas.values().sum())
}

/// `cgroups` has lines of `number:controllers:path`, where version 2 names no controllers.
fn tightest(root: &Path, cgroups: &str) -> Option<Quota> {
    let memberships = cgroups.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"));
    let relevant = memberships.filter(|(names, _)| names.split(',').any(|name| name.is_empty() || name == "cpu"));
    let folders =
        relevant.flat_map(|(names, path)| Path::new(path).ancestors().map(move |part| root.join(names).join(part)));
    folders.filter_map(|folder| quota_of(&folder)).min_by_key(|quota| quota.millicpus)
}

fn quota_of(folder: &Path) -> Option<Quota> {
    let read = |name| fs::read_to_string(folder.join(name)).ok();
    let text = read("cpu.max").or_else(|| Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?))?;
    // No limit reads "max" or "-1".
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u64>().ok());
    let millicpus = numbers.next()??.saturating_mul(1000).checked_div(numbers.next()??)?;
    Some(Quota { cgroup: folder.metadata().ok()?.ino(), millicpus })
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

    #[test]
    fn the_tightest_quota_is_found_in_both_versions_of_cgroups() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/cpu.max", "250000 100000\n"),
            ("job/task/cpu.max", "max 100000\n"),
            ("cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n"),
            ("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"),
        ] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), text).unwrap();
        }
        let millicpus = |cgroups| tightest(root.path(), cgroups).map(|quota| quota.millicpus);
        assert_eq!(millicpus("0::/job/task\n"), Some(2500));
        assert_eq!(millicpus("4:cpuset:/job\n3:cpu,cpuacct:/job\n"), Some(500));
        assert_eq!(millicpus("0::/other\n"), None);
    }
}
