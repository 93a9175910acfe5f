//! Asks the system's loader which libraries a binary gets. None of the binary's code runs, nor the loader that it names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use memchr::memmem;

use crate::doctor::child;
use crate::substitution::Substitution;

pub struct Loader {
    pub file: PathBuf,
    pub limit: Duration,
}

pub struct Listing {
    /// Direct and indirect ones, in the order of loading.
    pub libraries: Vec<Dependency>,
    /// What the loader says of symbols and versions that it cannot find.
    pub complaints: String,
}

#[derive(Debug, PartialEq)]
pub struct Dependency {
    /// As it was asked for.
    pub name: PathBuf,
    /// `None` if it was not found.
    pub file: Option<PathBuf>,
}

impl Loader {
    pub fn list(&self, binary: &Path, substitution: &Substitution) -> Result<Listing, String> {
        let mut variables = std::env::vars_os().collect();
        substitution.apply(&mut variables);
        let mut command = Command::new(&self.file);
        command.arg(binary).env_clear().envs(variables);
        command.envs(["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"].map(|name| (name, "1")));
        let ended = child::run(&mut command, self.limit).map_err(|fate| format!("the loader {fate}"))?;
        let libraries: Vec<_> = ended.output.split(|&byte| byte == b'\n').filter_map(dependency).collect();
        if !ended.is_success && libraries.is_empty() {
            return Err(format!("the loader refuses it\n{}", ended.errors));
        }
        Ok(Listing { libraries, complaints: ended.errors })
    }
}

/// Reads `NAME => FILE (ADDRESS)`, `NAME => not found` or `FILE (ADDRESS)`.
fn dependency(line: &[u8]) -> Option<Dependency> {
    let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
    let line = line.strip_prefix(b"\t")?;
    if let Some(name) = line.strip_suffix(b" => not found") {
        return Some(Dependency { name: path(name), file: None });
    }
    let line = &line[..memmem::rfind(line, b" (0x")?];
    let (name, file) = memmem::find(line, b" => ").map_or((line, line), |at| (&line[..at], &line[at + 4..]));
    Some(Dependency { name: path(name), file: Some(path(file)) })
}
