//! Builds the libraries that `mpiexec` names in `LD_AUDIT` and, for a simulation, in `LD_PRELOAD`.

use std::path::PathBuf;

use crate::Result;
use crate::workspace::{Profile, cargo, finish};

/// Within the prefix.
pub const INSTALLED: &str = "lib/libtutti-audit.so";
pub const INSTALLED_PRELOAD: &str = "lib/libtutti-preload.so";
/// The auditor hands these to valgrind.
pub const INSTALLED_SUPPRESSIONS: &str = "lib/libtutti-audit.supp";
pub const SUPPRESSIONS: &str = include_str!("../../crates/audit/valgrind.supp");

/// It links nothing, and `defs` makes the build fail if it would need to. Returns the file.
pub fn build() -> Result<PathBuf> {
    build_without_std("audit", &["-Clink-arg=-nostdlib", "-Clink-arg=-Wl,-z,defs,-Bsymbolic"])
}

/// `initfirst` runs its constructor before any other code of the process. Returns the file.
pub fn build_preload() -> Result<PathBuf> {
    build_without_std("preload", &["-Clink-arg=-Wl,-z,defs,-z,initfirst,-Bsymbolic"])
}

fn build_without_std(name: &str, flags: &[&str]) -> Result<PathBuf> {
    let mut command = cargo("rustc");
    command.args(["--package", &format!("tutti-{name}"), "--profile", "audit", "--crate-type", "cdylib", "--"]);
    finish(command.args(flags), &format!("building libtutti-{name}.so"))?;
    Ok(Profile::Dev.folder()?.with_file_name("audit").join(format!("libtutti_{name}.so")))
}
