//! The manual says what the code does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn output_of(arguments: &[&str]) -> String {
    String::from_utf8(Command::new(env!("CARGO_BIN_EXE_tutti")).args(arguments).output().unwrap().stdout).unwrap()
}

fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)
}

#[test]
fn the_parameter_reference_is_current() {
    let (path, current) = (page("parameters.md"), output_of(&["info", "--markdown"]));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run: UPDATE_DOCS=1 cargo test -p tutti-cli --test manual");
}

#[test]
fn every_flag_is_in_the_manual() {
    let (manual, help) = (fs::read_to_string(page("running.md")).unwrap(), output_of(&["run", "--help"]));
    let flags: Vec<_> = help
        .lines()
        .filter_map(|line| line.trim().split([' ', ',']).next())
        .filter(|word| word.starts_with('-'))
        .collect();
    assert!(flags.contains(&"-n"));
    for flag in flags {
        assert!([' ', '`'].iter().any(|end| manual.contains(&format!("`{flag}{end}"))), "{flag} is missing");
    }
}
