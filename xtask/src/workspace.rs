//! Where things are, and how they are built.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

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

/// Cargo has put this program in `TARGET/debug`, wherever its settings say that is.
fn target() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).ok_or("xtask must be run by `cargo xtask`")?.to_owned())
}

pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("Cargo.toml");
    command.arg(subcommand).arg("--manifest-path").arg(manifest);
    command
}

/// Runs `command` and fails unless it succeeds.
pub fn finish(command: &mut Command, what: &str) -> Result<()> {
    let status = command.status().map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;
    if status.success() { Ok(()) } else { Err(format!("{what} failed ({status})").into()) }
}
