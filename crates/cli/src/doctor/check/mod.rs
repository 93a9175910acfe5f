//! Runs real jobs of two ranks on this machine, with the user's parameters.

pub mod rank;

use std::process::Command;
use std::time::{Duration, Instant};

use super::child;
use super::findings::Row;
use super::probe::Answer;
use crate::program::own_path;

/// How long after its own time limit `mpiexec` may take to say what the ranks were doing.
const GRACE: Duration = Duration::from_secs(5);

pub fn rows(limit: Duration) -> Vec<Row> {
    vec![Row::judged("On one node", run("1", limit)), Row::judged("Over loopback", run("2", limit))]
}

fn run(pretended_nodes: &str, limit: Duration) -> Answer {
    let tutti = own_path().map_err(|fault| fault.message)?;
    let mut command = Command::new(&tutti);
    command.args(["run", "--host", "localhost:2", "-n", "2", "--timeout", &limit.as_secs().to_string()]);
    for (name, value) in [("pretend_nodes", pretended_nodes), ("sim_platform", ""), ("sim_cluster", "")] {
        command.args(["--mca", name, value]);
    }
    command.arg(&tutti).args(["doctor", "--as-rank"]);

    let start = Instant::now();
    let ended = child::run(&mut command, limit + GRACE).map_err(|fate| format!("mpiexec {fate}"))?;
    if !ended.is_success || String::from_utf8_lossy(&ended.output).matches(rank::PASSED).count() != 2 {
        return Err(format!("the job failed\n{}", ended.errors));
    }
    Ok(format!("messages and a reduction were right; the job took {} ms", start.elapsed().as_millis()))
}
