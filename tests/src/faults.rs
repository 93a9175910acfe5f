//! Runs a case once for each of its fallible steps, with that step failing: on all ranks, the first, and the last.
//!
//! A run must pass as usual, or end with an error that names the injected fault. A line that starts with `holds` says
//! what a rank is left with, and must be one that the run without a fault has printed too.

use std::collections::BTreeSet;
use std::path::Path;

use regex_lite::Regex;

use crate::case::{Case, Run};
use crate::job::Ended;
use crate::valgrind::Watch;
use crate::{Result, ensure};

/// A service thread's steps can shift the numbers from one run to the next, so a walk may pass over a step.
const MOST_WALKS: usize = 20;
const CLEAN_ERROR: &str = r"\): (MPI_\w+ failed with MPI_ERR_\w+|shmem_\w+ failed)\n.*made to fail by fault_step";

pub fn walk(case: &Case, folder: &Path, watch: Watch) -> Result {
    case.for_each_run(folder, watch, |run| {
        let sound = run.start(&[])?;
        case.judge(&sound, run.size)?;
        let mut victims = BTreeSet::from(["auto".to_owned()]);
        if run.size > 1 {
            victims.extend([0, run.size - 1].map(|rank| rank.to_string()));
        }
        let mut failed = BTreeSet::new();
        let mut missed: Vec<_> = case.values("faults").flat_map(|line| line.split(';')).map(str::trim).collect();
        for _ in 0..MOST_WALKS {
            for victim in &victims {
                failed.extend(walk_on(victim, case, run, &sound)?);
            }
            missed.retain(|&name| !failed.contains(name));
            if missed.is_empty() {
                break;
            }
        }
        ensure(missed.is_empty(), format_args!("the steps {missed:?} are not among {failed:?}"))
    })
}

/// Returns the names of the steps that it made fail.
fn walk_on(victim: &str, case: &Case, run: &Run<'_>, sound: &Ended) -> Result<Vec<String>> {
    let announcement = Regex::new(r"injecting a fault at step \d+: (.*)")?;
    let mut names = Vec::new();
    loop {
        let step = names.len() + 1;
        let ended = run
            .start(&[("TUTTI_FAULT_STEP", step.to_string()), ("TUTTI_FAULT_RANK", victim.to_owned())])
            .and_then(|ended| judge(case, &ended, run.size, sound).map(|()| ended))
            .map_err(|why| {
                format!("fault_step: {step}, fault_rank: {victim}: {}", why.message().unwrap_or_default())
            })?;
        match announcement.captures(&ended.stderr) {
            Some(found) => names.push(found[1].to_owned()),
            None => return Ok(names),
        }
    }
}

fn judge(case: &Case, ended: &Ended, size: usize, sound: &Ended) -> Result {
    let is_usual = |line: &str| sound.stdout.lines().any(|usual| usual == line);
    let has_leaked = ended.stdout.lines().any(|line| line.starts_with("holds ") && !is_usual(line));
    ensure(!has_leaked, format_args!("something has leaked: {ended}--- without the fault\n{}", sound.stdout))?;
    let is_clean_error = ended.status.code() == Some(1)
        && !ended.stdout.contains("FAIL ")
        && !ended.stderr.contains("killed by")
        && Regex::new(CLEAN_ERROR)?.is_match(&ended.stderr);
    if is_clean_error { Ok(()) } else { case.judge(ended, size) }
}
