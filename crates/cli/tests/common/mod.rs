//! Runs shell scripts in an empty folder, with the commands installed under `prefix/bin` and on the PATH.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

/// Shell functions for the scripts: wait for files to appear, and for the processes named in files to end.
const PRELUDE: &str = r#"
await() { for file; do until [ -s "$file" ]; do sleep 0.02; done; done; }
is_alive() { grep -qs '^State:.[^Z]' "/proc/$1/status"; }
await_end() { for pid in $(cat "$@"); do while is_alive "$pid"; do sleep 0.02; done; done; }
list_survivors() { for pid in $(cat "$@"); do if is_alive "$pid"; then echo "$pid survives"; fi; done; }
"#;

/// Checks all that the script prints, on either stream. Pids read as `N`, and its folder as `$HOME`.
#[track_caller]
pub fn expect(script: &str, output: &str) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let home = folder.path().canonicalize().unwrap();
    install(&home.join("prefix/bin"));
    fs::write(home.join(".functions"), PRELUDE).unwrap();
    let finished = Command::new("timeout")
        .args(["-k", "5", "120", "sh", "-c", &format!("exec 2>&1; . ~/.functions\n{script}")])
        .current_dir(&home)
        .env_clear()
        .env("PATH", format!("{}/prefix/bin:{}", home.display(), std::env::var("PATH").unwrap()))
        .env("HOME", &home)
        .env("THIS_TEST", std::env::current_exe().unwrap())
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&finished.stdout).replace(home.to_str().unwrap(), "$HOME");
    let pieces: Vec<_> = printed.split("pid ").enumerate().map(|(index, piece)| without_pid(index, piece)).collect();
    assert_eq!(pieces.join("pid N").trim_end(), output);
}

/// The same on one node, and then with ranks behind daemons.
#[track_caller]
#[allow(dead_code, reason = "not every test program needs it")]
pub fn expect_across_nodes_too(script: &str, output: &str) {
    expect(script, output);
    expect(&format!("export TUTTI_PRETEND_NODES=3\n{script}"), output);
}

fn without_pid(index: usize, piece: &str) -> &str {
    piece.trim_start_matches(|letter: char| index > 0 && letter.is_ascii_digit())
}

fn install(bin: &Path) {
    fs::create_dir_all(bin).unwrap();
    // The wrappers only look whether it is there.
    fs::create_dir(bin.with_file_name("lib")).unwrap();
    fs::write(bin.with_file_name("lib/libmpi_abi.so"), "").unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_tutti"), bin.join("tutti")).unwrap();
    for name in ["mpiexec", "mpirun", "mpicc", "mpicxx", "mpic++"] {
        std::os::unix::fs::symlink("tutti", bin.join(name)).unwrap();
    }
}
