//! Finds the file that a command names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tutti_sys::process::is_executable;

use crate::fault::{Fault, Result};

/// Stands in for a `PATH` that is not set.
pub const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// The `tutti` command itself.
pub fn own_path() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Fault::cannot("find where Tutti is installed", &error))
}

/// Finds a command for this process to run.
pub fn find_here(name: &OsStr) -> Result<PathBuf> {
    find(name, &std::env::var_os("PATH").unwrap_or(DEFAULT_PATH.into()), &[Path::new(".")])
}

/// Looks in `search_path` unless the name has a slash, then in `directories`. Fails with a shell's statuses.
pub fn find(name: &OsStr, search_path: &OsStr, directories: &[&Path]) -> Result<PathBuf> {
    let searched = std::env::split_paths(search_path).filter(|_| is_bare(name));
    find_among(name, searched.chain(directories.iter().map(PathBuf::from)))
}

pub fn find_among(name: &OsStr, directories: impl Iterator<Item = PathBuf>) -> Result<PathBuf> {
    let mut obstacle = None;
    for path in directories.map(|directory| directory.join(name)) {
        match path.metadata() {
            Ok(found) if found.is_dir() => obstacle = obstacle.or(Some("it is a directory")),
            Ok(_) if is_executable(&path) => return Ok(std::path::absolute(&path).unwrap_or(path)),
            Ok(_) => obstacle = Some("it is not executable"),
            Err(_) => {}
        }
    }
    let absence = if is_bare(name) { "not found in PATH or the working directory" } else { "no such file" };
    let message = format!("cannot run {name:?}: {}", obstacle.unwrap_or(absence));
    Err(Fault { message, status: if obstacle.is_some() { 126 } else { 127 } })
}

/// Whether it is a name to search for, not a path.
pub fn is_bare(name: &OsStr) -> bool {
    !name.as_encoded_bytes().contains(&b'/')
}
