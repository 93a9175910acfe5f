//! One of a job's programs, ready to be started.

use std::env;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tutti_boot::protocol::RANK_VARIABLE;

use crate::fault::{Fault, Result};
use crate::mpiexec::command_line::{App, Settings};
use crate::mpiexec::environment;
use crate::mpiexec::static_mpi::PMI_VARIABLE;
use crate::program;
use crate::substitution::Variables;

/// Besides ours, these are the variables that job scripts read under Open MPI and Hydra.
const RANK_VARIABLES: [&str; 4] = [RANK_VARIABLE, "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"];
const SEAT_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID"];
const LOCAL_SIZE_VARIABLES: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

pub struct Program {
    pub ranks: Range<u32>,
    pub app_number: u32,
    /// If none of the ranks is on this machine, it may be absent here, or only a name: see [`locate`].
    pub path: CString,
    pub search_path: OsString,
    pub arguments: Vec<CString>,
    /// All but the variables of [`rank_environment`].
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
}

impl Program {
    /// Unless it `runs_here`, only the other hosts can tell whether the program and its directory exist.
    pub(super) fn new(
        app: &App,
        shared: &Settings,
        variables: Variables,
        (ranks, runs_here): (Range<u32>, bool),
        number: u32,
    ) -> Result<Self> {
        let own = &app.settings;
        let directory = own.directory.as_deref().or(shared.directory.as_deref());
        let directory = directory.map(|wanted| working_directory(wanted, runs_here)).transpose()?;

        let inherited = variables.get(OsStr::new("PATH")).cloned().or_else(|| env::var_os("PATH"));
        let search_path = [own.search_path.clone(), inherited.or(Some(program::DEFAULT_PATH.into()))];
        let search_path = search_path.into_iter().flatten().collect::<Vec<_>>().join(":".as_ref());
        let directories: Vec<&Path> = directory.as_deref().into_iter().chain([Path::new(".")]).collect();
        let path = match program::find(&app.command[0], &search_path, &directories) {
            Err(_) if !runs_here => app.command[0].clone().into(),
            found => found?,
        };
        Ok(Self::assemble(ranks, number, (&path, search_path), &app.command, variables, directory.as_deref()))
    }

    pub(super) fn assemble(
        ranks: Range<u32>,
        app_number: u32,
        (path, search_path): (&Path, OsString),
        words: &[OsString],
        mut variables: Variables,
        directory: Option<&Path>,
    ) -> Self {
        variables.extend(directory.map(|directory| ("PWD".into(), directory.into())));
        for name in RANK_VARIABLES.iter().chain(&SEAT_VARIABLES).chain(&LOCAL_SIZE_VARIABLES).chain(&[PMI_VARIABLE]) {
            variables.remove(OsStr::new(name));
        }
        let mut arguments: Vec<CString> = words.iter().map(c_string).collect();
        // Programs find their own files through this name, so it must hold in their directory.
        if directory.is_some() && !program::is_bare(&words[0]) {
            arguments[0] = c_string(path);
        }
        let environment = variables.into_iter().map(environment::join).map(c_string).collect();
        let (path, directory) = (c_string(path), directory.map(c_string));
        Self { ranks, app_number, path, search_path, arguments, environment, directory }
    }

    pub fn file(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.path.to_bytes()))
    }
}

/// Finds a [`Program`] on the host that is to run it. One that is not where `mpiexec` found it may be in the
/// `search_path`, if that is how `mpiexec` found it.
pub fn locate(path: &CStr, search_path: &OsStr, directory: Option<&Path>) -> Result<CString> {
    let path = Path::new(OsStr::from_bytes(path.to_bytes()));
    let directories: Vec<&Path> = directory.into_iter().chain([Path::new(".")]).collect();
    let found = program::find(path.as_os_str(), search_path, &directories).or_else(|fault| {
        let was_searched = env::split_paths(search_path).any(|folder| Some(&*folder) == path.parent());
        let name = path.file_name().filter(|_| was_searched);
        name.and_then(|name| program::find(name, search_path, &[]).ok()).ok_or(fault)
    });
    found.map(c_string)
}

pub fn working_directory(wanted: &Path, must_exist: bool) -> Result<PathBuf> {
    // The dot makes a plain file fail too.
    let found = wanted.join(".").metadata().and_then(|_| wanted.canonicalize());
    let found = found.or_else(|error| if must_exist { Err(error) } else { std::path::absolute(wanted) });
    found.map_err(|error| Fault::cannot(format_args!("use {wanted:?} as the working directory"), &error))
}

/// The variables that differ from rank to rank. `seat` is the rank's place among the `neighbours` on its node.
pub fn rank_environment(rank: u32, seat: u32, neighbours: u32) -> Vec<CString> {
    let groups = [(&RANK_VARIABLES[..], rank), (&SEAT_VARIABLES, seat), (&LOCAL_SIZE_VARIABLES, neighbours)];
    groups.iter().flat_map(|(names, value)| names.iter().map(move |name| c_string(format!("{name}={value}")))).collect()
}

pub fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).expect("arguments, variables and text files hold no NUL")
}
