//! The CPUs that this process may use, and how they share cores, caches and memory.
//!
//! Facts are read from sysfs only when asked for, which keeps start-up short.

use std::fs;
use std::path::{Path, PathBuf};

/// A kind of part of the machine that holds CPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Thread,
    Core,
    /// The data or unified cache of this level.
    Cache(u8),
    Numa,
    Package,
    Machine,
}

impl Part {
    fn is_small(self) -> bool {
        matches!(self, Self::Thread | Self::Core | Self::Cache(..=2))
    }
}

#[derive(Clone, Debug)]
pub struct Topology {
    system: PathBuf,
    cpus: Vec<u32>,
}

impl Topology {
    /// The CPUs in this thread's affinity mask.
    pub fn allowed() -> Self {
        Self::at("/sys/devices/system", allowed_cpus())
    }

    /// Every CPU that is online, or the allowed ones where sysfs does not say.
    pub fn machine() -> Self {
        let allowed = Self::allowed();
        let online = read(&allowed.system, "cpu/online").and_then(|list| parse_cpu_list(&list));
        Self { cpus: online.unwrap_or(allowed.cpus), system: allowed.system }
    }

    /// `cpus`, in ascending order, as described by a folder laid out like `/sys/devices/system`.
    pub fn at(system: impl Into<PathBuf>, cpus: Vec<u32>) -> Self {
        Self { system: system.into(), cpus }
    }

    pub fn cpus(&self) -> &[u32] {
        &self.cpus
    }

    pub fn retain(&mut self, is_wanted: impl FnMut(&u32) -> bool) {
        self.cpus.retain(is_wanted);
    }

    /// The CPUs of each such part, ordered by their first. Where sysfs is silent, each CPU is a core, and all share
    /// the larger parts.
    pub fn parts(&self, part: Part) -> Vec<Vec<u32>> {
        let mut left = self.cpus.clone();
        let mut parts = Vec::new();
        while let Some(&first) = left.first() {
            let sharers = self.sharers(first, part);
            let is_small = part.is_small();
            let shares = |cpu: &mut u32| *cpu == first || sharers.as_ref().map_or(!is_small, |all| all.contains(cpu));
            parts.push(left.extract_if(.., shares).collect());
        }
        parts
    }

    /// The first CPU of the one such part that holds all of these CPUs, which may itself be none of them.
    pub fn holder(&self, part: Part) -> Option<u32> {
        let first = *self.cpus.first()?;
        match self.sharers(first, part) {
            Some(all) => self.cpus.iter().all(|cpu| all.contains(cpu)).then(|| all[0]),
            None if part.is_small() => (self.cpus.len() == 1).then_some(first),
            None => Some(0),
        }
    }

    fn sharers(&self, cpu: u32, part: Part) -> Option<Vec<u32>> {
        let folder = self.system.join(format!("cpu/cpu{cpu}"));
        let list = match part {
            Part::Thread | Part::Machine => return None,
            Part::Core => folder.join("topology/thread_siblings_list"),
            Part::Package => folder.join("topology/core_siblings_list"),
            Part::Numa => subfolders(&folder, "node").next()?.join("cpulist"),
            Part::Cache(level) => {
                let is_wanted = |cache: &PathBuf| {
                    read(cache, "level") == Some(level.to_string())
                        && read(cache, "type").as_deref() != Some("Instruction")
                };
                subfolders(&folder.join("cache"), "index").find(is_wanted)?.join("shared_cpu_list")
            }
        };
        parse_cpu_list(fs::read_to_string(list).ok()?.trim())
    }
}

/// Reads a list such as "0-3,8".
pub fn parse_cpu_list(text: &str) -> Option<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u16, u16) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        if first > last {
            return None;
        }
        cpus.extend((first..=last).map(u32::from));
    }
    Some(cpus)
}

/// Writes a list such as "0-3,8".
pub fn format_cpu_list(cpus: &[u32]) -> String {
    let mut cpus = cpus.to_vec();
    cpus.sort_unstable();
    let ranges = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    ranges.collect::<Vec<_>>().join(",")
}

/// How many CPUs the affinity mask and the cgroup's quota let this process keep busy.
pub fn usable_cpu_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn allowed_cpus() -> Vec<u32> {
    // Linux supports at most 8192 CPUs.
    let mut mask = [0u64; 128];
    // SAFETY: `mask` is writable for the length given.
    if unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) } != 0 {
        return (0..usable_cpu_count() as u32).collect();
    }
    let words = (0..).zip(mask).filter(|&(_, word)| word != 0);
    words.flat_map(|(at, word)| (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * 64 + bit)).collect()
}

pub(crate) fn mask_of(cpus: &[u32]) -> Vec<u64> {
    let mut mask = vec![0; cpus.iter().max().map_or(0, |&last| last as usize / 64) + 1];
    cpus.iter().for_each(|&cpu| mask[cpu as usize / 64] |= 1 << (cpu % 64));
    mask
}

fn subfolders(folder: &Path, prefix: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path())
}

fn read(folder: &Path, name: &str) -> Option<String> {
    Some(fs::read_to_string(folder.join(name)).ok()?.trim().to_owned())
}
