//! Which ABI a binary needs, and whether it gets Tutti in a job.

mod elf;
mod loader;
#[path = "../../../../audit/src/names.rs"]
mod names;
mod script;

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tutti_boot::protocol::SOCKET_VARIABLE;
use tutti_params::Params;

use self::elf::Elf;
use self::loader::{Dependency, Listing, Loader};
use self::names::Kind;
use super::findings::Row;
use super::probe::Answer;
use crate::fault::{Fault, Result, describe};
use crate::mpiexec::static_mpi::refuse_static_open_mpi;
use crate::program;
use crate::substitution::{self, Substitution};

/// The kernel reads no more of a script's first line.
const HEAD_BYTES: u64 = 256;
/// MPICH's error messages name this function, so even a stripped program keeps the text.
const MARK_OF_MPICH: &str = "MPII_Init_thread\0";
const REBUILD: &str = "Rebuild it with Tutti's mpicc, or start it with the launcher of its own MPI";

#[derive(Clone, Copy)]
pub struct Abi {
    kind: Kind,
    pub title: &'static str,
    pub soname: &'static str,
}

pub const ABIS: [Abi; 3] = [
    Abi { kind: Kind::Standard, title: "Standard ABI", soname: names::STANDARD.name },
    Abi { kind: Kind::Mpich, title: "MPICH's ABI", soname: "libmpi.so.12" },
    Abi { kind: Kind::OpenMpi, title: "Open MPI's ABI", soname: "libmpi.so.40" },
];

/// Finds it as `mpiexec` would. A library or a script need not be executable.
pub fn locate(name: &OsStr) -> Result<PathBuf> {
    let path = program::find_here(name).unwrap_or_else(|_| name.into());
    let refusal = |cause: &str| Fault::usage(format!("cannot examine {name:?}: {cause}"));
    // The loader takes `$ORIGIN` from the name that it is given.
    match path.canonicalize() {
        Ok(path) if path.is_file() => Ok(path),
        Ok(_) => Err(refusal("it is not a plain file")),
        Err(_) if program::is_bare(name) => Err(refusal("not found in PATH or the working directory")),
        Err(error) => Err(refusal(&describe(&error))),
    }
}

pub fn rows(path: &Path, params: &Params, limit: Duration) -> Vec<Row> {
    let Some(interpreter) = script::interpreter(&head_of(path)) else { return rows_of_elf(path, params, limit) };
    match locate(&interpreter) {
        Ok(file) => {
            let text = format!("what follows is about its interpreter, {}", file.display());
            [Row::fact("Script", text)].into_iter().chain(rows_of_elf(&file, params, limit)).collect()
        }
        Err(_) => vec![Row::problem("Script", format!("its interpreter {interpreter:?} is not found"))],
    }
}

fn head_of(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    // Reading it as an ELF file gives the error.
    let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    head
}

fn rows_of_elf(path: &Path, params: &Params, limit: Duration) -> Vec<Row> {
    examine(path, params, limit).unwrap_or_else(|flaw| vec![Row::problem("File", flaw)])
}

fn examine(path: &Path, params: &Params, limit: Duration) -> std::result::Result<Vec<Row>, String> {
    let (elf, own) = (Elf::read(path)?, Elf::read(Path::new("/proc/self/exe"))?);
    if elf.architecture != own.architecture {
        return Err(format!("it is for {:?}, and this Tutti is for {:?}", elf.architecture, own.architecture));
    }
    if let Some(loader) = elf.interpreter.as_ref().filter(|loader| !loader.exists()) {
        return Err(format!("it asks for the loader {loader:?}, which this machine lacks"));
    }
    if let Some(abi) = abi_of(&Dependency { name: path.into(), file: Some(path.into()) }) {
        return Ok(vec![Row::fact("Provides", abi.title)]);
    }
    if !elf.is_dynamic() {
        return Ok(vec![Row::judged("Needs", linked_in(path, &elf).unwrap_or(Ok("no MPI; it is static".into())))]);
    }

    let loader = Loader { file: own.interpreter.ok_or("this tutti is static, and knows no loader to ask")?, limit };
    let as_built = loader.list(path, &Substitution::default())?;
    let wanted = ABIS.iter().filter_map(|abi| {
        let is_of_abi = |library: &&Dependency| abi_of(library).is_some_and(|its| its.kind == abi.kind);
        let library = as_built.libraries.iter().find(is_of_abi)?;
        Some(format!("{}: {}{}", abi.title, library.name.display(), route(library, &elf, &as_built)))
    });
    Ok(match &wanted.collect::<Vec<_>>()[..] {
        [] => vec![Row::judged("Needs", linked_in(path, &elf).unwrap_or_else(|| without_known_abi(&as_built)))],
        [abi] => vec![Row::fact("Needs", abi), Row::judged("Under mpiexec", in_a_job(path, &loader, params))],
        several => vec![Row::problem("Needs", format!("ABIs that cannot share a process\n{}", several.join("\n")))],
    })
}

/// As the auditor tells it: by the name, or else by the file at the end of its links.
fn abi_of(library: &Dependency) -> Option<Abi> {
    let file_name = |path: &Path| path.file_name().unwrap_or_default().as_bytes().to_vec();
    let name = Some(file_name(&library.name)).filter(|name| names::may_be_mpi(name))?;
    let by_name = || names::library(&name, None);
    let by_file = || {
        let file = library.file.as_ref()?.canonicalize().ok()?;
        if names::may_be_draft_abi(&file_name(&file)) {
            return Elf::read(&file).ok()?.contains(names::MARK_OF_THE_FINAL_ABI).then_some(names::STANDARD);
        }
        names::library(&file_name(&file), None)
    };
    let found = if program::is_bare(library.name.as_os_str()) { by_name().or_else(by_file) } else { by_file() }?;
    ABIS.into_iter().find(|abi| abi.kind == found.kind)
}

/// Which library asks for this one, unless the binary does itself.
fn route(library: &Dependency, binary: &Elf, listing: &Listing) -> String {
    if binary.needed.contains(&library.name) {
        return String::new();
    }
    let user = files(listing).find(|(_, elf)| elf.needed.contains(&library.name));
    user.map(|(file, _)| format!(", through {}", file.display())).unwrap_or_default()
}

fn files(listing: &Listing) -> impl Iterator<Item = (&Path, Elf)> {
    listing.libraries.iter().filter_map(|it| it.file.as_deref()).filter_map(|file| Some((file, Elf::read(file).ok()?)))
}

/// Only Tutti looks for this variable.
fn is_tutti(elf: &Elf) -> bool {
    elf.contains(SOCKET_VARIABLE)
}

/// `None` if the binary itself holds no MPI.
fn linked_in(path: &Path, elf: &Elf) -> Option<Answer> {
    let mpi = match () {
        () if is_tutti(elf) => return Some(Ok("no MPI library; Tutti is linked into it".into())),
        () if refuse_static_open_mpi(path).is_err() => "Open MPI",
        () if elf.contains(MARK_OF_MPICH) => "MPICH or one of its kin",
        () if elf.defines_mpi => "another MPI",
        () => return None,
    };
    Some(Err(format!("{mpi} is linked into it, and cannot be replaced\n{REBUILD}")))
}

fn without_known_abi(listing: &Listing) -> Answer {
    if let Some((file, _)) = files(listing).find(|(_, elf)| elf.defines_mpi) {
        return Err(format!("{}, whose ABI Tutti does not provide\n{REBUILD}", file.display()));
    }
    require_all_found(listing)?;
    Ok("no MPI when it starts. If it loads one later or starts another program, examine that module or program".into())
}

fn in_a_job(path: &Path, loader: &Loader, params: &Params) -> Answer {
    let listing = loader.list(path, &Substitution::for_job(params).map_err(|fault| fault.message)?)?;
    let Some((library, _)) = files(&listing).find(|(_, elf)| elf.defines_mpi && is_tutti(elf)) else {
        return Err(format!("it would not load Tutti, since {}", why_not_replaced(params)));
    };
    require_all_found(&listing)?;
    Ok(format!("it loads {}", library.display()))
}

fn why_not_replaced(params: &Params) -> &'static str {
    match () {
        () if !substitution::is_installed() => "this tutti lacks its libraries. Install the wheel or the tarball",
        () if !params.substitute_mpi => "substitute_mpi is off",
        () => "the library for that ABI is not installed",
    }
}

/// A module may count on symbols of the program that loads it, so only those of an MPI are missed.
fn require_all_found(listing: &Listing) -> std::result::Result<(), String> {
    const MOST_LINES: usize = 10;
    let absent = listing.libraries.iter().filter(|library| library.file.is_none());
    let is_of_mpi = |name: &str| ["mpi", "opal_", "orte_", "shmem"].iter().any(|it| name.to_lowercase().contains(it));
    let symbols =
        listing.complaints.lines().filter_map(|line| line.strip_prefix("undefined symbol: ")?.split('\t').next());
    let versions = listing.complaints.lines().filter(|line| line.contains("not found (required by"));
    let mut missing: Vec<_> = absent.map(|library| format!("the library {}", library.name.display())).collect();
    if missing.is_empty() {
        missing.extend(symbols.filter(|name| is_of_mpi(name)).map(|name| format!("the symbol {name}")));
    }
    missing.extend(versions.map(String::from));
    missing.sort();
    missing.dedup();
    missing.truncate(MOST_LINES);
    if missing.is_empty() { Ok(()) } else { Err(format!("the loader does not find\n{}", missing.join("\n"))) }
}
