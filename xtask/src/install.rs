//! Makes a tree that works wherever it is moved.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use lexopt::{Arg, Parser};
use tutti_api::abi::{self, Abi};
use tutti_api::{constants, header, shmem, table};

use crate::workspace::{Profile, cargo, finish};
use crate::{Result, audit, fortran};

/// Meson takes the C++ wrapper with the highest version, so every name must hide that of another MPI.
const COMMAND_NAMES: &str = "mpiexec mpirun mpicc mpicxx mpic++ mpiCC mpifort mpif90 mpif77 \
                             oshrun oshcc oshc++ oshcxx oshCC shmemrun shmemcc shmemc++ shmemcxx shmemCC \
                             smpirun smpicc smpicxx smpif90 smpiff";
/// CMake asks for `mpi-`, and Meson for `ompi-`.
const PACKAGE_NAMES: [&str; 9] =
    ["tutti", "mpi", "mpi-c", "mpi-cxx", "ompi-c", "ompi-cxx", "oshmem", "oshmem-c", "oshmem-cxx"];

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
        fs::create_dir_all(&folder).map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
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
    let auditor = audit::build()?;
    replace(&prefix.join(audit::INSTALLED), |path| fs::copy(auditor, path).map(drop))?;
    let preload = audit::build_preload()?;
    replace(&prefix.join(audit::INSTALLED_PRELOAD), |path| fs::copy(preload, path).map(drop))?;
    fortran::install(prefix, &built)?;
    replace(&prefix.join(audit::INSTALLED_SUPPRESSIONS), |path| fs::write(path, audit::SUPPRESSIONS))?;
    replace(&prefix.join("bin/tutti"), |path| fs::copy(built.join("tutti"), path).map(drop))?;
    COMMAND_NAMES.split(' ').try_for_each(|name| replace(&prefix.join("bin").join(name), |path| symlink("tutti", path)))
}

fn install_libraries(abi: &Abi, built: &Path, folder: &Path) -> Result<()> {
    let core = folder.join(abi.core);
    replace(&core, |path| fs::copy(built.join(abi.built), path).map(drop))?;
    abi.links.iter().try_for_each(|name| replace(&folder.join(name), |path| symlink(abi.core, path)))?;
    abi.thin.iter().try_for_each(|name| replace(&folder.join(name), |path| link_thin_library(name, &core, path)))
}

/// An empty library that answers to `soname` and loads `core` from its own folder.
fn link_thin_library(soname: &str, core: &Path, output: &Path) -> io::Result<()> {
    let mut compiler = process::Command::new(env::var_os("CC").unwrap_or_else(|| "cc".into()));
    compiler.args(["-shared", "-nostdlib", "-Wl,--no-as-needed,-z,noexecstack,--disable-new-dtags,-rpath,$ORIGIN"]);
    compiler.arg(format!("-Wl,-soname,{soname}")).arg("-o").arg(output).arg(core);
    finish(&mut compiler, "linking").map_err(|error| io::Error::other(error.to_string()))
}

fn standard_header() -> String {
    let constants = constants::parse(include_str!("../../abi/standard/constants.txt"));
    header::generate(include_str!("../../abi/standard/mpi.h.in"), &constants, &table::functions())
}

/// Renames a new file into place, so that running jobs keep the old one whole.
pub fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let temporary = path.with_file_name(format!(".tutti-install-{}", process::id()));
    create(&temporary).and_then(|()| fs::rename(&temporary, path)).map_err(|error| {
        // It may never have been created.
        let _ = fs::remove_file(&temporary);
        format!("cannot install {}: {error}", path.display()).into()
    })
}
