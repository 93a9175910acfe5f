//! The sources, and the install under test.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::Result;

/// `relative` starts at the repository's root.
pub fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(relative)
}

pub fn prefix() -> Result<PathBuf> {
    static PREFIX: OnceLock<Result<PathBuf>> = OnceLock::new();
    let find = || env::var_os("TUTTITEST_PREFIX").map_or_else(install, |prefix| Ok(path::absolute(prefix)?));
    PREFIX.get_or_init(find).clone()
}

/// One of the installed commands.
pub fn tool(name: &str) -> Result<Command> {
    Ok(Command::new(prefix()?.join("bin").join(name)))
}

fn install() -> Result<PathBuf> {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("prefix");
    let mut cargo = Command::new(env!("CARGO"));
    let done =
        cargo.current_dir(source("xtask")).args(["xtask", "install", "--dev", "--prefix"]).arg(&prefix).output()?;
    crate::ensure(done.status.success(), String::from_utf8_lossy(&done.stderr)).map(|()| prefix)
}
