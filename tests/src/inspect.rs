//! `tutti inspect` on running jobs.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;

use crate::needs::{Need, trial};
use crate::{Result, ensure, job, paths};

/// Starts a job whose ranks write their pids to the file `$1`, and waits until all have.
const START: &str = r#"
    set -e
    PATH=$PREFIX/bin:$PATH
    start() { : > $1; mpiexec -n 6 ./inspected > $1 & until [ $(wc -l < $1) = 6 ]; do sleep 0.1; done; }
"#;

pub fn trials() -> Vec<Trial> {
    vec![
        trial("inspect::shows_every_state_and_leaves_the_job_running", Vec::new(), |folder| {
            shows_every_state(1, folder)
        }),
        trial("inspect::sees_all_nodes", Vec::new(), |folder| shows_every_state(3, folder)),
        trial("inspect::needs_a_pid_only_among_several_jobs", vec![Need::NetworkNamespace], finds_the_job),
    ]
}

fn shows_every_state(nodes: u32, folder: &Path) -> Result {
    // On a busy machine a rank may not have reached its state yet.
    let script = r#"
        start pids
        for try in 1 2 3 4 5; do tutti inspect $!; done
        tutti inspect $(head -n 1 pids) | grep -c "^job $!, 6 ranks: mpiexec -n 6 ./inspected"
        touch go; wait $!
        tutti inspect $! 2>&1 || echo "status $?"
        tutti inspect $$ 2>&1 || echo "status $?"
    "#;
    let patterns = [
        r"\n  rank 0 +computing outside MPI\n",
        r"\n  rank 1 +MPI_Recv from 0, tag 7 on MPI_COMM_WORLD +at main \(inspected\.c:22\)\n",
        r"\n  rank 2 +polling with MPI_Test for MPI_Irecv from 0, tag 8 on MPI_COMM_WORLD +at main",
        r"\n  rank 3 +waiting outside MPI\n",
        r"\n  ranks 4-5 +MPI_Barrier on MPI_COMM_WORLD, which ranks 0-3 are not in ",
        r"\n1\ntutti: there is no process \d+\nstatus 1\ntutti: process \d+ is neither .*\nstatus 1\n$",
    ];
    expect(Command::new("sh").env("TUTTI_PRETEND_NODES", nodes.to_string()), script, &patterns, folder)
}

/// In a network namespace of its own, where it can see no other job of this user.
fn finds_the_job(folder: &Path) -> Result {
    let script = r#"
        tutti inspect 2>&1 || echo "status $?"
        start first
        tutti inspect | grep -c "^job $!,"
        start second
        tutti inspect 2>&1 || echo "status $?"
        touch go; wait
    "#;
    let pattern =
        r"^tutti: you have no job .*\nstatus 1\n1\ntutti: you have 2 jobs .*\n(  \d+  mpiexec .*\n){2}status 2\n$";
    expect(Command::new("unshare").args(["-rn", "sh"]), script, &[pattern], folder)
}

fn expect(shell: &mut Command, script: &str, patterns: &[&str], folder: &Path) -> Result {
    let source = paths::source("tests/programs/inspected.c");
    job::output(paths::tool("mpicc")?.arg("-g").arg(source).args(["-o", "inspected"]), folder)?;
    let output = job::output(shell.env("PREFIX", paths::prefix()?).arg("-c").arg([START, script].concat()), folder)?;
    patterns
        .iter()
        .try_for_each(|pattern| ensure(Regex::new(pattern)?.is_match(&output), format!("no {pattern} in:\n{output}")))
}
