//! Makes a tree that works wherever it is moved.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use lexopt::{Arg, Parser};
use tutti_api::{constants, header, table};

use crate::Result;
use crate::workspace::{Profile, cargo, finish};

const COMMAND_NAMES: [&str; 5] = ["mpiexec", "mpirun", "mpicc", "mpicxx", "mpic++"];
const PACKAGE_NAMES: [&str; 4] = ["tutti", "mpi", "mpi-c", "mpi-cxx"];
const SONAME: &str = "libmpi_abi.so.1";

const PACKAGE: &str = concat!(
    "prefix=${pcfiledir}/../..\n",
    "includedir=${prefix}/include\n",
    "libdir=${prefix}/lib\n\n",
    "Name: Tutti\n",
    "Description: MPI 5.0 with the standard ABI\n",
    concat!("Version: ", env!("CARGO_PKG_VERSION"), "\n"),
    "Cflags: -I${includedir}\n",
    "Libs: -L${libdir} -Wl,-rpath,${libdir} -lmpi_abi\n",
);

pub fn command(parser: &mut Parser) -> Result<()> {
    let (mut prefix, mut profile) = (None, Profile::Release);
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("prefix") => prefix = Some(PathBuf::from(parser.value()?)),
            Arg::Long("dev") => profile = Profile::Dev,
            _ => return Err(argument.unexpected().into()),
        }
    }
    let prefix = prefix.filter(|prefix| !prefix.as_os_str().is_empty()).ok_or("install needs --prefix DIR")?;
    install(&prefix, profile)?;
    println!("Installed Tutti in {}", prefix.display());
    Ok(())
}

pub fn install(prefix: &Path, profile: Profile) -> Result<()> {
    // Before the build, so that a prefix which cannot be written is refused at once.
    for folder in ["bin", "include", "lib/pkgconfig"].map(|folder| prefix.join(folder)) {
        fs::create_dir_all(&folder).map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
    }
    let packages = ["--package", "tutti-abi-standard", "--package", "tutti-cli"];
    finish(cargo("build").args(packages).args(profile.flags()), "building Tutti")?;
    let built = profile.folder()?;

    replace(&prefix.join("include/mpi.h"), |path| fs::write(path, standard_header()))?;
    replace(&prefix.join("lib").join(SONAME), |path| fs::copy(built.join("libmpi_abi.so"), path).map(drop))?;
    replace(&prefix.join("lib/libmpi_abi.so"), |path| symlink(SONAME, path))?;
    for name in PACKAGE_NAMES {
        replace(&prefix.join(format!("lib/pkgconfig/{name}.pc")), |path| fs::write(path, PACKAGE))?;
    }
    replace(&prefix.join("bin/tutti"), |path| fs::copy(built.join("tutti"), path).map(drop))?;
    COMMAND_NAMES.iter().try_for_each(|name| replace(&prefix.join("bin").join(name), |path| symlink("tutti", path)))
}

fn standard_header() -> String {
    let constants = constants::parse(include_str!("../../abi/standard/constants.txt"));
    header::generate(include_str!("../../abi/standard/mpi.h.in"), &constants, &table::functions())
}

/// Renames a new file into place, so that running jobs keep the old one whole.
fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let temporary = path.with_file_name(format!(".tutti-install-{}", process::id()));
    create(&temporary).and_then(|()| fs::rename(&temporary, path)).map_err(|error| {
        // It may never have been created.
        let _ = fs::remove_file(&temporary);
        format!("cannot install {}: {error}", path.display()).into()
    })
}
