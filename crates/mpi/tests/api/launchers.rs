//! The example `heat`, alone and under the commands of the install that `TUTTITEST_PREFIX` names.
//!
//! `cargo test` builds the example unless it is told to build one target. `cargo xtask test` also sets the variable.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// `None` skips the test.
fn needed(path: Option<PathBuf>, what: &str) -> Option<PathBuf> {
    let found = path.filter(|path| path.exists());
    if found.is_none() {
        assert!(env::var_os("TUTTITEST_NO_SKIPS").is_none(), "{what} is missing");
        eprintln!("skipped: {what} is missing");
    }
    found
}

fn heat() -> Option<PathBuf> {
    let profile_folder = env::current_exe().unwrap().ancestors().nth(2).map(Path::to_owned);
    needed(profile_folder.map(|folder| folder.join("examples/heat")), "the example")
}

/// Its output, and then its errors.
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {text}");
    text
}

#[test]
fn a_program_runs_alone() {
    let Some(heat) = heat() else { return };
    assert!(run(Command::new(heat).env_clear()).starts_with("1 ranks agree"));
}

#[test]
fn a_program_runs_under_the_launcher_its_tools_and_the_simulator() {
    let commands = env::var_os("TUTTITEST_PREFIX").map(|prefix| Path::new(&prefix).join("bin"));
    let Some((heat, commands)) = heat().zip(needed(commands, "TUTTITEST_PREFIX")) else { return };
    let launch = |line: &str| {
        let (name, flags) = line.split_once(' ').unwrap();
        run(Command::new(commands.join(name)).args(flags.split(' ')).arg(&heat).current_dir(SCRATCH))
    };
    assert!(launch("tutti run --oversubscribe -n 4").starts_with("4 ranks agree"));
    assert!(launch("mpiexec --oversubscribe -n 3 --check").starts_with("3 ranks agree"));
    assert!(launch("tutti sim -n 4").starts_with("4 ranks agree"));

    let page = format!("heat-{}.html", std::process::id());
    launch(&format!("mpiexec --oversubscribe -n 2 --profile {page}"));
    let page = Path::new(SCRATCH).join(page);
    let profile = fs::read_to_string(&page).unwrap();
    fs::remove_file(page).unwrap();
    assert!(["MPI_Irecv", "MPI_Waitall", "mpi://WORLD"].iter().all(|name| profile.contains(name)));
}
