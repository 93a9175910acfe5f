//! The hosts of the Slurm allocation that `mpiexec` runs in.

use std::env;
use std::iter::repeat_n;

use super::entry::{Entry, Parsed, parse_list};
use super::ranges::check_count;
use crate::fault::{Fault, Result};

pub fn allocation() -> Result<Option<Vec<Entry>>> {
    read(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}

/// Slurm's name for this machine, which need not be its host name.
pub fn own_name() -> Option<String> {
    env::var("SLURMD_NODENAME").ok()
}

fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Vec<Entry>>> {
    let first_of = |names: [&'static str; 2]| names.into_iter().find_map(|name| Some((name, variable(name)?)));
    let job = first_of(["SLURM_JOB_ID", "SLURM_JOBID"]);
    let Some((source, list)) = job.and_then(|_| first_of(["SLURM_JOB_NODELIST", "SLURM_NODELIST"])) else {
        return Ok(None);
    };
    let mut entries = parse_list(&list).map_err(|problem| Fault::usage(format!("{source}: {problem}")))?;
    let mut misfit = None;
    for name in ["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"] {
        let Some(text) = variable(name) else { continue };
        let slots = counts(&text).map_err(|problem| Fault::usage(format!("{name}: {problem}")))?;
        // Within a step the tasks are the step's, which may have fewer hosts.
        if slots.len() == entries.len() {
            entries.iter_mut().zip(slots).for_each(|(entry, slots)| entry.slots = Some(slots));
            return Ok(Some(entries));
        }
        misfit = Some(format!("{name} has counts for {} hosts, but {source} names {}", slots.len(), entries.len()));
    }
    misfit.map_or(Ok(Some(entries)), |problem| Err(Fault::usage(problem)))
}

/// Reads `4(x2),1`.
fn counts(text: &str) -> Parsed<Vec<u32>> {
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (count, times) = item.strip_suffix(')').and_then(|item| item.split_once("(x")).unwrap_or((item, "1"));
        let (Ok(count @ 1..), Ok(times)) = (count.parse::<u32>(), times.parse::<u32>()) else {
            return Err(format!("{text:?} is not a list of counts such as 4(x2),1"));
        };
        check_count(counts.len() + times as usize)?;
        counts.extend(repeat_n(count, times as usize));
    }
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(variables: &str) -> String {
        let variable = |name: &str| {
            variables
                .split(' ')
                .find_map(|pair| pair.strip_prefix(&name["SLURM_".len()..])?.strip_prefix('='))
                .map(Into::into)
        };
        let show = |entry: &Entry| format!("{}:{}", entry.name, entry.slots.unwrap_or(1));
        match read(variable) {
            Ok(entries) => entries.iter().flatten().map(show).collect::<Vec<_>>().join(","),
            Err(fault) => fault.message,
        }
    }

    #[test]
    fn slots_are_the_tasks_or_else_the_cpus() {
        let job = "JOB_ID=7 JOB_NODELIST=n[1-2],gpu JOB_CPUS_PER_NODE=8(x3)";
        assert_eq!(hosts("JOB_NODELIST=n1"), "");
        assert_eq!(hosts(&format!("{job} TASKS_PER_NODE=4(x2),1")), "n1:4,n2:4,gpu:1");
        assert_eq!(hosts(&format!("{job} TASKS_PER_NODE=1")), "n1:8,n2:8,gpu:8");
        assert_eq!(
            hosts(&format!("{job} TASKS_PER_NODE=4(2)")),
            "SLURM_TASKS_PER_NODE: \"4(2)\" is not a list of counts such as 4(x2),1"
        );
        assert_eq!(
            hosts("JOBID=7 NODELIST=a,b TASKS_PER_NODE=2"),
            "SLURM_TASKS_PER_NODE has counts for 1 hosts, but SLURM_NODELIST names 2"
        );
    }
}
