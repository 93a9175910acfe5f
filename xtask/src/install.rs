//! Makes a tree that works wherever it is moved.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use lexopt::{Arg, Parser};
use tutti_api::abi::{self, Abi};
use tutti_api::{constants, header, shmem, table};

use crate::files::{Scratch, copy, create_folder, replace};
use crate::workspace::{Profile, c_compiler, cargo, finish, source};
use crate::{Result, audit, fortran};

/// CMake asks for `mpi-`, and Meson for `ompi-`.
const PACKAGE_NAMES: [&str; 9] =
    ["tutti", "mpi", "mpi-c", "mpi-cxx", "ompi-c", "ompi-cxx", "oshmem", "oshmem-c", "oshmem-cxx"];
/// Within the prefix.
pub const DOCUMENTS: &str = "share/doc/tutti";
pub const MODULE_FILE: &str = "share/modulefiles/tutti";

pub const PACKAGE: &str = concat!(
    "prefix=${pcfiledir}/../..\n",
    "includedir=${prefix}/include\n",
    "libdir=${prefix}/lib\n\n",
    "Name: Tutti\n",
    "Description: MPI 5.0 with the standard ABI, and OpenSHMEM 1.5\n",
    concat!("Version: ", env!("CARGO_PKG_VERSION"), "\n"),
    "Cflags: -I${includedir}\n",
    "Libs: -L${libdir} -Wl,-rpath,${libdir} -lmpi_abi\n",
);

pub fn command(parser: &mut Parser) -> Result<()> {
    let (mut prefix, mut profile, mut only) = (None, Profile::Release, Vec::new());
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("prefix") => prefix = Some(PathBuf::from(parser.value()?)),
            Arg::Long("dev") => profile = Profile::Dev,
            Arg::Long("only") => only.push(named_abi(&parser.value()?.to_string_lossy())?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let prefix = prefix.filter(|prefix| !prefix.as_os_str().is_empty()).ok_or("install needs --prefix DIR")?;
    install(&prefix, profile, &only)?;
    println!("Installed Tutti in {}", prefix.display());
    Ok(())
}

fn named_abi(name: &str) -> Result<&'static str> {
    let names = || abi::ALL.iter().map(|abi| abi.name).collect::<Vec<_>>().join(", ");
    Ok(abi::named(name).ok_or_else(|| format!("there is no ABI {name:?}; --only takes {}", names()))?.name)
}

/// Installs the ABIs that `only` names, or all if it is empty.
pub fn install(prefix: &Path, profile: Profile, only: &[&str]) -> Result<()> {
    // Before the build, so that a prefix which cannot be written is refused at once.
    for folder in ["bin", "include/mpp", "include/smpi", "lib/pkgconfig"].map(|folder| prefix.join(folder)) {
        create_folder(&folder)?;
    }
    let abis = || abi::ALL.iter().filter(|abi| only.is_empty() || only.contains(&abi.name));
    let packages = abis().map(Abi::package).chain(["tutti-cli".into()]).map(|package| format!("--package={package}"));
    finish(cargo("build").args(packages).args(profile.flags()), "building Tutti")?;
    let built = profile.folder()?;

    replace(&prefix.join("include/mpi.h"), |path| fs::write(path, standard_header()))?;
    replace(&prefix.join("include/smpi/smpi.h"), |path| fs::write(path, include_str!("../../abi/standard/smpi.h")))?;
    replace(&prefix.join("include/smpi/mpi.h"), |path| symlink("smpi.h", path))?;
    for (name, text) in shmem::header::all() {
        replace(&prefix.join("include").join(name), |path| fs::write(path, text))?;
    }
    abis().try_for_each(|abi| install_libraries(abi, &built, &prefix.join("lib")))?;
    for name in PACKAGE_NAMES {
        replace(&prefix.join(format!("lib/pkgconfig/{name}.pc")), |path| fs::write(path, PACKAGE))?;
    }
    copy(&audit::build()?, &prefix.join(audit::INSTALLED))?;
    copy(&audit::build_preload()?, &prefix.join(audit::INSTALLED_PRELOAD))?;
    fortran::install(prefix, &built)?;
    replace(&prefix.join(audit::INSTALLED_SUPPRESSIONS), |path| fs::write(path, audit::SUPPRESSIONS))?;
    for name in ["README.md", "CONTRIBUTING.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"] {
        copy(&source(name), &prefix.join(DOCUMENTS).join(name))?;
    }
    copy(&source("packaging/modulefile.tcl"), &prefix.join(MODULE_FILE))?;
    install_command(&built.join("tutti"), prefix)
}

/// With its other names, its man pages and its completions.
fn install_command(tutti: &Path, prefix: &Path) -> Result<()> {
    copy(tutti, &prefix.join("bin/tutti"))?;
    let accessories = Scratch::new("accessories")?;
    finish(Command::new(tutti).arg("accessories").arg(accessories.path()), "writing the man pages")?;
    copy(accessories.path(), prefix)
}

fn install_libraries(abi: &Abi, built: &Path, folder: &Path) -> Result<()> {
    let core = folder.join(abi.core);
    copy(&built.join(abi.built), &core)?;
    abi.links.iter().try_for_each(|name| replace(&folder.join(name), |path| symlink(abi.core, path)))?;
    abi.thin.iter().try_for_each(|name| replace(&folder.join(name), |path| link_thin_library(name, &core, path)))
}

/// An empty library that answers to `soname` and loads `core` from its own folder.
pub fn link_thin_library(soname: &str, core: &Path, output: &Path) -> io::Result<()> {
    let mut compiler = c_compiler();
    compiler.args(["-shared", "-nostdlib", "-Wl,--no-as-needed,-z,noexecstack,--disable-new-dtags,-rpath,$ORIGIN"]);
    compiler.arg(format!("-Wl,-soname,{soname}")).arg("-o").arg(output).arg(core);
    finish(&mut compiler, "linking").map_err(|error| io::Error::other(error.to_string()))
}

fn standard_header() -> String {
    let constants = constants::parse(include_str!("../../abi/standard/constants.txt"));
    header::generate(include_str!("../../abi/standard/mpi.h.in"), &constants, &table::functions())
}
