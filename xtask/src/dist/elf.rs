//! Reads and trims the programs and shared libraries of a tree, with binutils.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::workspace::{finish, output};
use crate::{Result, files};

/// The symbols stay, since reports of crashes name functions.
pub fn strip_debug_information(tree: &Path) -> Result<()> {
    finish(Command::new("strip").arg("--strip-debug").args(objects(tree)?), "stripping the binaries")
}

/// The oldest glibc that has every symbol version that the tree asks for, such as `(2, 34)`.
pub fn needed_glibc(tree: &Path) -> Result<(u32, u32)> {
    let mut readelf = Command::new("readelf");
    let versions = output(readelf.args(["--wide", "--version-info"]).args(objects(tree)?), "reading the binaries")?;
    let number = |word: &str| {
        let mut parts = word.strip_prefix("GLIBC_")?.split('.');
        Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    };
    Ok(versions.split_whitespace().filter_map(number).max().ok_or("only a build for glibc can be packaged")?)
}

fn objects(tree: &Path) -> Result<Vec<PathBuf>> {
    let is_elf = |path: &PathBuf| {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
    };
    Ok(files::list(tree)?.into_iter().filter(|path| !path.is_symlink()).filter(is_elf).collect())
}
