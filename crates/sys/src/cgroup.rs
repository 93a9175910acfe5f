//! The limits of this process's control groups, in both versions of cgroups. `root` is `/`, except in tests.

use std::fs;
use std::path::{Path, PathBuf};

/// Version 1 writes "no limit" as a number near 2^63.
const NO_LIMIT: u64 = 1 << 62;

pub struct Limit {
    /// Where it is set.
    pub file: PathBuf,
    pub amount: u64,
}

/// The folders of our groups and those above them. Some may not exist.
pub fn folders(root: &Path, controller: &str) -> Vec<PathBuf> {
    // Lines are `number:controllers:path`, where version 2 names no controllers.
    let listed = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let memberships = listed.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"));
    let ours = memberships.filter(|(names, _)| names.is_empty() || names.split(',').any(|name| name == controller));
    let mounts = root.join("sys/fs/cgroup");
    let folders = ours.flat_map(|(names, path)| Path::new(path).ancestors().map(move |group| (names, group)));
    folders.map(|(names, group)| mounts.join(names).join(group)).collect()
}

/// The tightest limit on CPU time, in thousandths of a CPU.
pub fn cpu_limit(root: &Path) -> Option<Limit> {
    folders(root, "cpu").iter().filter_map(|folder| quota_of(folder)).min_by_key(|limit| limit.amount)
}

/// Each group's limit, in bytes.
pub fn memory_limits(root: &Path) -> Vec<Limit> {
    let limit_of = |folder: &PathBuf| {
        let (file, text) = read(folder, "memory.max").or_else(|| read(folder, "memory.limit_in_bytes"))?;
        text.trim().parse().ok().filter(|&amount| amount < NO_LIMIT).map(|amount| Limit { file, amount })
    };
    folders(root, "memory").iter().filter_map(limit_of).collect()
}

fn quota_of(folder: &Path) -> Option<Limit> {
    let (file, text) = read(folder, "cpu.max").or_else(|| {
        let (file, quota) = read(folder, "cpu.cfs_quota_us")?;
        Some((file, quota + &read(folder, "cpu.cfs_period_us")?.1))
    })?;
    // No limit reads "max" or "-1".
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u64>().ok());
    Some(Limit { file, amount: numbers.next()??.saturating_mul(1000).checked_div(numbers.next()??)? })
}

fn read(folder: &Path, name: &str) -> Option<(PathBuf, String)> {
    let file = folder.join(name);
    fs::read_to_string(&file).ok().map(|text| (file, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit on CPU time, and those on memory.
    fn limits(memberships: &str) -> (Option<u64>, Vec<u64>) {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("proc/self/cgroup", memberships),
            ("sys/fs/cgroup/job/cpu.max", "250000 100000\n"),
            ("sys/fs/cgroup/job/memory.max", "4096\n"),
            ("sys/fs/cgroup/job/task/cpu.max", "max 100000\n"),
            ("sys/fs/cgroup/job/task/memory.max", "max\n"),
            ("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8192\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
        }
        let memory = memory_limits(root.path()).iter().map(|limit| limit.amount).collect();
        (cpu_limit(root.path()).map(|limit| limit.amount), memory)
    }

    #[test]
    fn limits_are_found_in_both_versions_and_in_groups_above() {
        assert_eq!(limits("0::/job/task\n"), (Some(2500), vec![4096]));
        assert_eq!(limits("5:memory:/job\n4:cpuset:/job\n3:cpu,cpuacct:/job\n"), (Some(500), vec![8192]));
        assert_eq!(limits("0::/other\n"), (None, vec![]));
    }
}
