//! Finds the file that a command names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tutti_sys::process::is_executable;

use crate::fault::{Fault, Result};

/// Looks in `search_path` unless the name has a slash, then in `directories`. Fails with a shell's statuses.
pub fn find(name: &OsStr, search_path: &OsStr, directories: &[&Path]) -> Result<PathBuf> {
    let is_bare = !name.as_encoded_bytes().contains(&b'/');
    let searched = std::env::split_paths(search_path).filter(|_| is_bare);
    let mut obstacle = None;
    for path in searched.chain(directories.iter().map(PathBuf::from)).map(|directory| directory.join(name)) {
        match path.metadata() {
            Ok(found) if found.is_dir() => obstacle = obstacle.or(Some("it is a directory")),
            Ok(_) if is_executable(&path) => return Ok(std::path::absolute(&path).unwrap_or(path)),
            Ok(_) => obstacle = Some("it is not executable"),
            Err(_) => {}
        }
    }
    let absence = if is_bare { "not found in PATH or the working directory" } else { "no such file" };
    let message = format!("cannot run {name:?}: {}", obstacle.unwrap_or(absence));
    Err(Fault { message, status: if obstacle.is_some() { 126 } else { 127 } })
}
