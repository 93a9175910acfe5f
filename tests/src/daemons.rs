//! MPI programs on other hosts, which an agent makes up on this machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use libtest_mimic::Trial;

use crate::needs::trial;
use crate::{Result, ensure, job, paths};

/// With `pretend_nodes`, the hosts talk over loopback.
pub const THROUGH_AGENT: [&str; 6] = ["--mca", "plm_rsh_agent", "./agent", "--mca", "pretend_nodes", "2"];

pub fn trials() -> Vec<Trial> {
    let walk = |site: u32, steps: &'static [&'static str]| {
        trial(format!("daemons::any_step_of_site_{site}_may_fail"), Vec::new(), move |folder| walk(site, steps, folder))
    };
    vec![
        trial("daemons::ranks_spawn_onto_any_host", Vec::new(), ranks_spawn_onto_any_host),
        walk(0, &["starting a daemon", "opening a link", "reading from a link", "opening ports", "creating a pipe"]),
        walk(1, &["reading from a link", "opening ports", "creating a pipe", "creating shared memory"]),
    ]
}

/// `prefix` is a command through which the daemons run. A rank finds its host's name in `HOSTNAME`.
pub fn write_agent(folder: &Path, prefix: &str) -> Result {
    let script =
        format!("#!/bin/sh\n[ $1 = down ] && exit 255\nexport HOSTNAME=$1; shift; exec {prefix} sh -c \"$*\"\n");
    fs::write(folder.join("agent"), script)?;
    Ok(fs::set_permissions(folder.join("agent"), fs::Permissions::from_mode(0o755))?)
}

fn ranks_spawn_onto_any_host(folder: &Path) -> Result {
    write_agent(folder, "")?;
    build("tests/programs/travellers.c", folder)?;
    let mut mpiexec = paths::tool("mpiexec")?;
    mpiexec.args(["--host", "a,b,c,down"]).args(THROUGH_AGENT).args(["-n", "1", "./program"]);
    let mut lines: Vec<_> = job::output(&mut mpiexec, folder)?.lines().map(String::from).collect();
    lines.sort();
    assert_eq!(lines, ["child 0 on b", "child 1 on c", "grandchild 0 on a", "parent 0 on a"]);
    Ok(())
}

/// Each step of `mpiexec` or its daemon fails in turn. The job must pass, or fail with that cause, and never hang.
fn walk(site: u32, wanted: &[&str], folder: &Path) -> Result {
    build("tests/programs/travellers.c", folder)?;
    let mut failed = Vec::new();
    for step in 1.. {
        let mut mpiexec = paths::tool("mpiexec")?;
        mpiexec.env("TUTTI_LAUNCHER_FAULT_SITE", site.to_string()).env("TUTTI_LAUNCHER_FAULT_STEP", step.to_string());
        mpiexec.args(["--mca", "pretend_nodes", "2", "-n", "2", "./program", "stay"]);
        let ended = job::run(&mut mpiexec, folder, Duration::from_secs(60), None)?;
        let has_passed = ended.status.success() && ended.stdout.lines().count() == 2;
        let Some((_, rest)) = ended.stderr.split_once(&format!("injecting a fault at step {step}: ")) else {
            ensure(has_passed, format_args!("without a fault: {ended}"))?;
            break;
        };
        let is_clean = matches!(ended.status.code(), Some(1 | 126)) && ended.stderr.contains("made to fail by");
        ensure(has_passed || is_clean && !ended.stderr.contains("killed by"), format_args!("step {step}: {ended}"))?;
        failed.extend(rest.lines().next().map(String::from));
    }
    let is_walked = |name: &&str| failed.iter().any(|step| step == name);
    ensure(wanted.iter().all(is_walked), format_args!("not all of {wanted:?} are among {failed:?}"))
}

fn build(source: &str, folder: &Path) -> Result {
    job::output(paths::tool("mpicc")?.arg(paths::source(source)).args(["-o", "program"]), folder).map(drop)
}
