//! Installs `mpif.h`, the Fortran modules with their sources and object code, and their pkg-config files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use tutti_api::modules::{self, File};
use tutti_api::{constants, table};

use crate::Result;
use crate::files::{copy, create_folder, replace};
use crate::install::PACKAGE;
use crate::workspace::{finish, with_flags};

const ARCHIVE: &str = "libtutti_fortran.a";
const MODULES: [&str; 3] = ["mpi_f08_types.mod", "mpi.mod", "mpi_f08.mod"];
const FLAGS: [&str; 3] = ["-c", "-O2", "-fPIC"];
/// CMake asks for the second, and Meson for the third.
const PACKAGE_NAMES: [&str; 3] = ["tutti-fort", "mpi-fort", "ompi-fort"];

/// `built` is the build's folder, which keeps the compiled modules for the next install.
pub fn install(prefix: &Path, built: &Path) -> Result<()> {
    let constants = constants::parse(include_str!("../../abi/standard/constants.txt"));
    replace(&prefix.join("include/mpif.h"), |path| fs::write(path, modules::header(&constants)))?;
    let sources = modules::sources(&constants, &table::functions());
    let shipped = prefix.join("share/tutti/fortran");
    create_folder(&shipped)?;
    for File { name, text } in &sources {
        replace(&shipped.join(name), |path| fs::write(path, text))?;
    }

    let compiler = env::var("TUTTI_FC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("gfortran".into());
    let Some(version) = with_flags(&compiler).arg("--version").output().ok().filter(|done| done.status.success())
    else {
        println!("Left out the Fortran modules mpi and mpi_f08: cannot run {compiler}");
        return Ok(());
    };
    let compiled = compile(&compiler, &version.stdout, &sources, &built.join("fortran"))?;
    for (folder, name) in MODULES.map(|name| ("include", name)).into_iter().chain([("lib", ARCHIVE)]) {
        copy(&compiled.join(name), &prefix.join(folder).join(name))?;
    }
    let package = PACKAGE.replace("-lmpi_abi", "-ltutti_fortran -lmpi_abi");
    let install = |name| replace(&prefix.join(format!("lib/pkgconfig/{name}.pc")), |path| fs::write(path, &package));
    PACKAGE_NAMES.into_iter().try_for_each(install)
}

/// Returns the folder of the results, which is named after all that they depend on.
fn compile(compiler: &str, version: &[u8], sources: &[File], cache: &Path) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (compiler, version, FLAGS).hash(&mut hasher);
    sources.iter().for_each(|source| (source.name, &source.text).hash(&mut hasher));
    let folder = cache.join(format!("{:016x}", hasher.finish()));
    if folder.is_dir() {
        return Ok(folder);
    }
    let scratch = folder.with_extension(process::id().to_string());
    fs::create_dir_all(&scratch)?;
    for File { name, text } in sources {
        fs::write(scratch.join(name), text)?;
        finish(with_flags(compiler).current_dir(&scratch).args(FLAGS).arg(name), &format!("compiling {name}"))?;
    }
    let objects = sources.iter().map(|source| Path::new(source.name).with_extension("o"));
    finish(Command::new("ar").current_dir(&scratch).args(["rcs", ARCHIVE]).args(objects), "archiving the modules")?;
    match fs::rename(&scratch, &folder) {
        // Another install got there first.
        Err(_) if folder.is_dir() => fs::remove_dir_all(&scratch)?,
        renamed => renamed?,
    }
    Ok(folder)
}
