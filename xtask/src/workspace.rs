//! Where things are, and how they are built.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, io};

use crate::Result;

#[derive(Clone, Copy)]
pub enum Profile {
    Dev,
    Release,
}

impl Profile {
    /// The folder that holds what this profile builds.
    pub fn folder(self) -> Result<PathBuf> {
        Ok(target()?.join(match self {
            Self::Dev => "debug",
            Self::Release => "release",
        }))
    }

    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Dev => &[],
            Self::Release => &["--release"],
        }
    }
}

/// Cargo has put this program in `TARGET/debug/examples`, wherever its settings say that is.
pub fn target() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(3).ok_or("xtask must be run by `cargo xtask`")?.to_owned())
}

/// `relative` starts at the repository's root.
pub fn source(relative: &str) -> PathBuf {
    // Checkouts that share a target folder also share this program, so the one that built it may be gone.
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&package).with_file_name(relative)
}

pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand).arg("--manifest-path").arg(source("Cargo.toml"));
    command
}

pub fn c_compiler() -> Command {
    with_flags(&env::var("CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into()))
}

/// A compiler may be named with flags of its own.
pub fn with_flags(compiler: &str) -> Command {
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command, what: &str) -> Result<String> {
    let done = command.stderr(Stdio::inherit()).output().map_err(|error| cannot_run(command, &error))?;
    succeeded(done.status, what).map(|()| String::from_utf8_lossy(&done.stdout).into_owned())
}

/// Runs `command` and fails unless it succeeds.
pub fn finish(command: &mut Command, what: &str) -> Result<()> {
    succeeded(command.status().map_err(|error| cannot_run(command, &error))?, what)
}

fn cannot_run(command: &Command, error: &io::Error) -> String {
    format!("cannot run {:?}: {error}", command.get_program())
}

fn succeeded(status: ExitStatus, what: &str) -> Result<()> {
    if status.success() { Ok(()) } else { Err(format!("{what} failed ({status})").into()) }
}
