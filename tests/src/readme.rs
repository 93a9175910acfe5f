//! Runs the README's commands in order, as a reader with an empty home would.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::needs::trial;
use crate::{Result, ensure, job, paths};

/// Builds are the development ones, which the tests have made already. The tests do not start themselves again.
const PRELUDE: &str = r#"
set -eux
cargo() (
    cd "$CHECKOUT"; HOME=$OWN_HOME
    case "$*" in
    "xtask test") command cargo xtask help | grep '^  test ' ;;
    "xtask run "* | "xtask install "*) verb=$2; shift 2; command cargo xtask "$verb" --dev "$@" ;;
    *) echo "this test has no cheap form of: cargo $*" >&2; exit 1 ;;
    esac
)
"#;

pub fn trials() -> Vec<Trial> {
    vec![trial("readme::commands_succeed", Vec::new(), commands_succeed)]
}

fn commands_succeed(folder: &Path) -> Result {
    // An install that the tests make for themselves comes first, so that no two builds compete.
    paths::prefix()?;
    let readme = fs::read_to_string(paths::source("README.md"))?;
    let blocks = readme.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    // `set -e` overlooks a failure before `&&`.
    let commands = blocks.collect::<String>().replace(" && ", "\n");
    ensure(commands.contains("mpiexec"), "the README has no block of commands that starts a job")?;

    symlink(paths::source("examples"), folder.join("examples"))?;
    let mut shell = Command::new("sh");
    shell.arg("-c").arg([PRELUDE, &commands].concat()).env("HOME", folder);
    shell.env("OWN_HOME", std::env::home_dir().unwrap_or_default());
    shell.env("CHECKOUT", paths::source("xtask").with_file_name(""));
    job::output(&mut shell, folder).map(drop)
}
