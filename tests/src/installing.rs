//! Each way to install Tutti, tried in an empty folder. To spare a second build, the packages hold the install under test.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;

use crate::needs::{Need, trial, wheel_folder};
use crate::{Result, ensure, job, paths};

const MPI4PY: &str = "mpi4py==4.1.2";
/// Some of the scripts compile Rust, or wait for one that does.
const LIMIT: Duration = Duration::from_secs(900);

/// The scripts are in `tests/installing`, and stop at the first command that fails.
pub fn trials() -> Vec<Trial> {
    let python = || vec![Need::program("python3"), Need::Wheel(MPI4PY), Need::program("git")];
    let programs = |names: &[&str]| names.iter().map(|name| Need::program(name)).collect::<Vec<_>>();
    let scripts = [
        ("cargo_git", programs(&["git"])),
        ("wheel", [python(), programs(&["gfortran"])].concat()),
        ("pip_git", python()),
        ("pip_sdist", python()),
        ("tarball", programs(&["gfortran"])),
        ("deb", programs(&["dpkg-deb:dpkg", "gfortran"])),
        ("refusals", programs(&["python3"])),
        ("man_pages", programs(&["man:man-db", "groff:groff-base"])),
        ("completions", programs(&["zsh", "fish"])),
        ("module_file", programs(&["modulecmd:environment-modules"])),
    ];
    let make = |(name, needs)| trial(format!("installing::{name}"), needs, move |folder| run(name, folder));
    scripts.into_iter().map(make).collect()
}

fn run(name: &str, folder: &Path) -> Result {
    let mut bash = Command::new("bash");
    bash.args(["-euxo", "pipefail", "-c", r#". "$0/common.sh"; . "$0/$1.sh""#]);
    bash.arg(paths::source("tests/installing")).arg(name);
    bash.env("CHECKOUT", paths::source("")).env("INSTALLED", paths::prefix()?);
    bash.env("BUILDS", Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(""));
    bash.env("WHEELS", wheel_folder()).env("MPI4PY", MPI4PY);
    let ended = job::run(&mut bash, folder, LIMIT, None)?;
    ensure(ended.status.success(), ended)
}
