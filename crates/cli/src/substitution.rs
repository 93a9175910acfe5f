//! The variables that make a process load Tutti in place of the MPI that it was built with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tutti_params::Params;

use crate::fault::{Fault, Result, answer};

const AUDITOR: &str = "libtutti-audit.so";
const AUDIT_VARIABLE: &str = "LD_AUDIT";
const TUNABLES_VARIABLE: &str = "GLIBC_TUNABLES";
/// With an auditor, the thread-local storage of libraries such as jemalloc must fit in this reserve. The auditor
/// restarts a program that needs more. Each thread's stack pays for it.
const TLS_RESERVE: (&str, u32) = ("glibc.rtld.optional_static_tls=", 4096);
/// The loader skips a longer entry of `LD_AUDIT` without a word.
const LONGEST_ENTRY: usize = 254;

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone, Default)]
pub struct Substitution {
    /// `None` if it is turned off.
    auditor: Option<Loadable>,
}

/// One of our libraries, under a name that the loader's variables can hold for as long as this lives.
#[derive(Clone)]
pub struct Loadable {
    pub path: PathBuf,
    /// Gives the folder a second name, if the loader cannot read its own.
    _folder: Option<Arc<File>>,
}

impl Loadable {
    pub fn find(name: &str) -> Result<Self> {
        let path = installed(name)?;
        // `LD_PRELOAD` is also split at spaces.
        if suits_the_loader(&path) && (name == AUDITOR || !path.as_os_str().as_bytes().contains(&b' ')) {
            return Ok(Self { path, _folder: None });
        }
        let folder = path.with_file_name("");
        let folder = File::open(&folder).map_err(|error| Fault::cannot(format_args!("open {folder:?}"), &error))?;
        // As /proc numbers us, which differs from our pid in some containers.
        let process = Path::new("/proc/self").canonicalize().map_err(|error| Fault::cannot("read /proc", &error))?;
        Ok(Self { path: process.join(format!("fd/{}/{name}", folder.as_raw_fd())), _folder: Some(folder.into()) })
    }
}

impl Substitution {
    /// It holds for as long as this process lives, and is turned off for the bare command.
    pub fn for_job(params: &Params) -> Result<Self> {
        let substitutes = params.substitute_mpi && is_installed();
        Ok(Self { auditor: substitutes.then(|| Loadable::find(AUDITOR)).transpose()? })
    }

    /// Keeps the user's auditors and tunables. Ours comes last, so it has the last word, and replaces any other Tutti's.
    pub fn apply(&self, variables: &mut Variables) {
        let mut auditors = take_list(variables, AUDIT_VARIABLE);
        auditors.retain(|entry| Path::new(entry).file_name() != Some(AUDITOR.as_ref()));
        auditors.extend(self.auditor.clone().map(|auditor| auditor.path.into()));
        put_list(variables, AUDIT_VARIABLE, &auditors);
        if self.auditor.is_some() {
            let (mut tunables, (name, bytes)) = (take_list(variables, TUNABLES_VARIABLE), TLS_RESERVE);
            if !tunables.iter().any(|entry| entry.as_bytes().starts_with(name.as_bytes())) {
                tunables.push(format!("{name}{bytes}").into());
            }
            put_list(variables, TUNABLES_VARIABLE, &tunables);
        }
    }
}

/// `tutti env`.
pub fn print_settings() -> Result<u8> {
    let auditor = installed(AUDITOR)?;
    if !suits_the_loader(&auditor) {
        return Err(Fault::usage(format!(
            "{AUDIT_VARIABLE} cannot name {auditor:?}; move Tutti to where that path has no ':' or '$' and at most \
             {LONGEST_ENTRY} bytes"
        )));
    }
    let mut variables =
        env::vars_os().filter(|(name, _)| name == AUDIT_VARIABLE || name == TUNABLES_VARIABLE).collect();
    Substitution { auditor: Some(Loadable { path: auditor, _folder: None }) }.apply(&mut variables);
    let line = |(name, value): (OsString, OsString)| {
        let quoted = value.as_bytes().split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
        [b"export ", name.as_bytes(), b"='", &quoted, b"'\n"].concat()
    };
    answer(variables.into_iter().flat_map(line).collect::<Vec<u8>>())
}

/// Whether this is an installed tree, and not the bare command.
pub fn is_installed() -> bool {
    installed(AUDITOR).is_ok()
}

/// The file of this name in the folder of libraries.
pub fn installed(name: &str) -> Result<PathBuf> {
    let own_path = crate::program::own_path()?;
    let library = own_path.ancestors().nth(2).unwrap_or(Path::new("/")).join("lib").join(name);
    library.metadata().map_err(|error| Fault::cannot(format_args!("find {library:?}"), &error))?;
    Ok(library)
}

/// The loader splits at colons and expands names such as `$LIB`, with no way to quote either.
fn suits_the_loader(path: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    path.len() <= LONGEST_ENTRY && !path.iter().any(|byte| b":$".contains(byte))
}

fn take_list(variables: &mut Variables, name: &str) -> Vec<OsString> {
    let list = variables.remove(OsStr::new(name)).unwrap_or_default();
    let entries = list.as_bytes().split(|&byte| byte == b':').filter(|entry| !entry.is_empty());
    entries.map(|entry| OsString::from_vec(entry.into())).collect()
}

fn put_list(variables: &mut Variables, name: &str, entries: &[OsString]) {
    variables.extend((!entries.is_empty()).then(|| (name.into(), entries.join(":".as_ref()))));
}
