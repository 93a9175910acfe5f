//! Runs one job that times some trials.

use std::process::{Command, Stdio};

use tutti_params::tuning::Tuning;

use super::contest::Setting;
use super::plan::{Effort, Team};
use super::workload::Trial;
use crate::fault::{Fault, Result};
use crate::program::own_path;

/// Whatever the user's parameters say, the job is real, untuned and on this one node.
const FIXED: [(&str, &str); 6] = [
    ("sim_platform", ""),
    ("sim_cluster", ""),
    ("pretend_nodes", "1"),
    ("tuning_file", "none"),
    ("tag_output", "false"),
    ("substitute_mpi", "false"),
];

/// Gives the seconds of each trial, with `setting` and the thresholds of `tuning` in force.
pub fn time(team: Team, trials: &[Trial], setting: &Setting, tuning: &Tuning, effort: &Effort) -> Result<Vec<f64>> {
    let (tutti, ranks) = (own_path()?, team.ranks.to_string());
    let mut command = Command::new(&tutti);
    command.args(["run", "--host", "localhost", "--oversubscribe", "-n", &ranks]);
    let thresholds = tuning.thresholds.iter().map(|threshold| (threshold.name, &*threshold.value));
    for (name, value) in FIXED.into_iter().chain(thresholds).chain([(setting.name, &*setting.value)]) {
        command.args(["--mca", name, value]);
    }
    command.arg(&tutti).args(["tune", "--as-rank", &effort.batch_microseconds.to_string()]);
    command.args(trials.iter().map(Trial::to_string)).stdin(Stdio::null());
    let ended = command.output().map_err(|error| Fault::cannot("start mpiexec", &error))?;

    let times: Vec<f64> = String::from_utf8_lossy(&ended.stdout).lines().filter_map(|line| line.parse().ok()).collect();
    if ended.status.success() && times.len() == trials.len() {
        return Ok(times);
    }
    let (Setting { name, value }, complaint) = (setting, String::from_utf8_lossy(&ended.stderr));
    let message =
        format!("measuring {ranks} ranks with {name} = {value:?} failed, so nothing was written\n{complaint}");
    Err(Fault::failure(message.trim_end()))
}
