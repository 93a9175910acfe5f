//! Builds the library that `mpiexec` names in `LD_AUDIT`.

use std::path::PathBuf;

use crate::Result;
use crate::workspace::{Profile, cargo, finish};

/// Within the prefix.
pub const INSTALLED: &str = "lib/libtutti-audit.so";
/// The auditor hands these to valgrind.
pub const INSTALLED_SUPPRESSIONS: &str = "lib/libtutti-audit.supp";
pub const SUPPRESSIONS: &str = include_str!("../../crates/audit/valgrind.supp");

/// It links nothing, and `defs` makes the build fail if it would need to. Returns the file.
pub fn build() -> Result<PathBuf> {
    let mut command = cargo("rustc");
    command.args(["--package", "tutti-audit", "--profile", "audit", "--crate-type", "cdylib", "--"]);
    command.args(["-Clink-arg=-nostdlib", "-Clink-arg=-Wl,-z,defs,-Bsymbolic"]);
    finish(&mut command, "building the auditor")?;
    Ok(Profile::Dev.folder()?.with_file_name("audit").join("libtutti_audit.so"))
}
