//! Finds and loads libpmix. The launcher's own copy is the best, since it is sure to understand the launcher.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tutti_sys::library::Library;

use super::ffi::Api;
use crate::foreign::ancestry;

/// That of versions 4, 5 and 6 alike.
const SONAME: &str = "libpmix.so.2";
const OLDEST_VERSION: u32 = 4;

/// `named` is the parameter `pmix_library`.
pub(super) fn load(named: &str) -> io::Result<Api> {
    tutti_sys::fault::step("loading libpmix")?;
    if !named.is_empty() {
        let refusal = |why| io::Error::other(format!("cannot use the pmix_library {named:?}: {why}"));
        return open(Path::new(named)).map_err(refusal);
    }
    let mut reasons = Vec::new();
    let found = candidates().find_map(|path| open(&path).map_err(|why| reasons.push(why)).ok());
    found.ok_or_else(|| {
        io::Error::other(format!(
            "cannot load libpmix: {}.\nInstall it (Debian: libpmix2, Fedora: pmix), name its file in \
             TUTTI_PMIX_LIBRARY, or under Slurm use srun --mpi=pmi2",
            reasons.join("; ")
        ))
    })
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    let launcher = ancestry::launcher().map(|pid| PathBuf::from(format!("/proc/{pid}")));
    // Two copies in one process would both act as the rank, so one that the program has loaded comes first.
    let users = [PathBuf::from("/proc/self")].into_iter().chain(launcher.clone());
    let in_use = users.filter_map(|folder| mapped_libpmix(&fs::read(folder.join("maps")).ok()?));
    let beside_launcher = launcher.and_then(|folder| Some(folder.join("exe").read_link().ok()?.parent()?.join("..")));
    let prefixes = ["PMIX_PREFIX", "PMIX_INSTALL_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let folders =
        beside_launcher.into_iter().chain(prefixes).flat_map(|prefix| ["lib", "lib64"].map(|lib| prefix.join(lib)));
    // PRRTE names Open MPI's folder.
    let files = folders.chain(env::var_os("OMPI_LIBDIR_LOC").map(PathBuf::from)).map(|folder| folder.join(SONAME));
    in_use.chain(files).filter(|file| file.is_file()).chain([SONAME.into()])
}

fn mapped_libpmix(maps: &[u8]) -> Option<PathBuf> {
    let lines = maps.split(|&byte| byte == b'\n');
    let mut files = lines
        .filter_map(|line| Some(Path::new(OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..]))));
    files
        .find(|file| file.file_name().is_some_and(|name| name.as_bytes().starts_with(SONAME.as_bytes())))
        .map(Into::into)
}

fn open(path: &Path) -> Result<Api, String> {
    let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    let api = Library::open(&name).and_then(Api::find).map_err(|error| error.to_string())?;
    match api.version() {
        version if major_of(&version).is_some_and(|major| major >= OLDEST_VERSION) => Ok(api),
        version => Err(format!("{} is {version:.40}, but {OLDEST_VERSION} or later is needed", path.display())),
    }
}

fn major_of(version: &str) -> Option<u32> {
    version.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launchers_library_is_found_among_its_plug_ins() {
        let maps = b"1-2 rw-p 0 00:00 0 [heap]\n3-4 r--p 0 fe:00 7   /opt/libpmix.so.2/pmix_mca_zlib.so\n\
                     5-6 r--p 0 fe:00 8   /opt/my mpi/libpmix.so.2.13.8\n";
        assert_eq!(mapped_libpmix(maps), Some("/opt/my mpi/libpmix.so.2.13.8".into()));
    }

    #[test]
    fn versions_are_read_in_their_old_and_new_forms() {
        assert_eq!(["3.2.3", "OpenPMIx 5.0.8 (PMIx Standard: 4.2)", "none"].map(major_of), [Some(3), Some(5), None]);
    }
}
