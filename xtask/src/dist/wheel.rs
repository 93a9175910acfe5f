//! The wheel. pip unpacks the tree into the environment's prefix, where mpi4py looks for its library.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{VERSION, elf};
use crate::Result;
use crate::files::{self, copy, replace};
use crate::install::link_thin_library;
use crate::workspace::{c_compiler, finish, source};

pub fn python() -> Command {
    Command::new(env::var_os("PYTHON").unwrap_or_else(|| "python3".into()))
}

pub fn build(tree: &Path, folder: &Path) -> Result<PathBuf> {
    let (root, alias) = (folder.join("root"), folder.join("alias"));
    copy(tree, &root)?;
    finish(c_compiler().args(["-O2", "-s", "-o"]).arg(&alias).arg(source("packaging/alias.c")), "compiling alias.c")?;
    for link in files::list(&root)?.into_iter().filter(|file| file.is_symlink()) {
        replace_link(&link, &alias)?;
    }
    let (major, minor) = elf::needed_glibc(&root)?;
    let wheel = folder.join(format!("tutti_mpi-{VERSION}-py3-none-manylinux_{major}_{minor}_{ARCH}.whl"));
    let script = source("packaging/python/tutti_wheel.py");
    finish(python().arg("-B").arg(script).arg(root).arg(&wheel), "writing the wheel").map(|()| wheel)
}

/// A wheel cannot hold links, and a second copy of a library would have a state of its own.
fn replace_link(link: &Path, alias: &Path) -> Result<()> {
    let target = link.canonicalize()?;
    match (files::name(link), files::name(&target)) {
        (_, "tutti") => copy(alias, link),
        // For `-lmpi_abi`. A linker does not take symbols from what a thin library loads.
        ("libmpi_abi.so", core) => replace(link, |path| fs::write(path, format!("INPUT({core})\n"))),
        // For `dlopen`, which does.
        (name, _) if name.ends_with(".so") => replace(link, |path| link_thin_library(name, &target, path)),
        _ => copy(&target, link),
    }
}
