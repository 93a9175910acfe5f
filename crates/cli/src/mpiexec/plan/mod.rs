//! Checks a command line against the machine, and settles everything about the job before any process starts.

mod spawned;

use std::collections::BTreeSet;
use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tutti_boot::protocol::{RANK_VARIABLE, SOCKET_VARIABLE};
use tutti_params::{Inputs, Loaded, MCA_PREFIX, Params, Source};
use tutti_sys::process::{self, FileLimit};
use tutti_sys::socket::Listener;
use tutti_sys::topology::{Part, Topology, format_cpu_list, usable_cpu_count};

pub use self::spawned::unlisted_socket_name;
use super::command_line::{App, Input, Options, Settings};
use super::foreign::{PMI_VARIABLE, refuse_static_open_mpi};
use super::placement::{Cpus, Wishes, place};
use crate::fault::{Fault, Result, say};
use crate::profile::Profile;
use crate::program;
use crate::substitution::{self, Substitution, Variables};

/// Besides ours, these are the variables that job scripts read under Open MPI and Hydra.
const RANK_VARIABLES: [&str; 7] = [
    RANK_VARIABLE,
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMPI_COMM_WORLD_NODE_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MPI_LOCALRANKID",
];
const SIZE_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS"];

/// Two pipes, a connection, and a handle on a process that is not our child.
const FILES_PER_RANK: u64 = 4;
const SPARE_FILES: u64 = 32;

/// The number of the job on the command line. Spawned ones follow.
pub const FIRST_JOB: u32 = 1;

pub struct Plan {
    pub number: u32,
    pub programs: Vec<Program>,
    pub size: u32,
    pub universe_size: u32,
    pub socket_name: String,
    pub params: Params,
    pub is_crowded: bool,
    pub input_rank: Option<u32>,
    pub line_prefix: String,
    pub merges_errors: bool,
    pub file_limit: FileLimit,
    pub profile: Option<Profile>,
    /// By rank.
    pub bindings: Option<Vec<Cpus>>,
    substitution: Substitution,
    usable_cpus: u32,
    cpu_set: Option<Cpus>,
    /// Tells other jobs that this one has bound its ranks.
    _claim: Option<Listener>,
}

pub struct Program {
    pub ranks: Range<u32>,
    pub app_number: u32,
    pub path: CString,
    pub arguments: Vec<CString>,
    /// All but the variables of [`rank_environment`].
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
}

impl Plan {
    pub fn new(name: &str, options: Options) -> Result<Self> {
        let loaded = load_params(&options)?;
        loaded.doubts.iter().for_each(|doubt| say(name, &format!("warning: {doubt}")));
        let params = loaded.params.clone();
        let topology = allowed_topology(options.cpu_set.as_deref())?;
        let usable_cpus = usable_cpu_count().min(topology.cpus().len()) as u32;

        let count_of =
            |app: &App| app.ranks.unwrap_or_else(|| default_ranks(&options, &params, &topology, usable_cpus));
        let counts: Vec<u32> = options.apps.iter().map(count_of).collect();
        let file_limit = process::raise_file_limit().map_err(|error| Fault::cannot("read the limits", &error))?;
        let size = checked_size(&counts, file_limit)?;
        let input_rank = match options.input {
            Input::FirstRank => Some(0),
            Input::Rank(rank) if rank < size => Some(rank),
            Input::Rank(rank) => {
                return Err(Fault::usage(format!("--stdin names rank {rank}, but the job has {size}")));
            }
            Input::Nobody => None,
        };

        let socket_name = format!("tutti-{}-{:016x}", process::id(), process::random());
        let job_variables = job_variables(&loaded, size, &socket_name);
        let substitutes = params.substitute_mpi && substitution::is_installed();
        let substitution = if substitutes { Substitution::for_job()? } else { Substitution::default() };
        let mut programs = Vec::<Program>::new();
        for (app, count) in options.apps.iter().zip(counts) {
            let first = programs.last().map_or(0, |previous| previous.ranks.end);
            let number = programs.len() as u32;
            let mut variables = user_variables(&options.shared, &app.settings);
            variables.extend(job_variables.clone());
            substitution.apply(&mut variables);
            programs.push(Program::new(app, &options.shared, variables, first..first + count, number)?);
        }

        refuse_foreign_programs(&params, &programs)?;

        let command = |app: &App| app.command.join(" ".as_ref()).to_string_lossy().into_owned();
        let profile = Profile::prepare(&options.profile, size, || {
            options.apps.iter().map(command).collect::<Vec<_>>().join(" : ")
        })?;

        let wishes = Wishes { bind_to: params.bind_to, map_by: params.map_by, cores_per_rank: options.cores_per_rank };
        let (mut bindings, claim) = bind(&topology, size, usable_cpus, wishes)?;
        if options.cpu_set.is_some() {
            bindings.get_or_insert_with(|| vec![topology.cpus().to_vec(); size as usize]);
        }
        let bound_cpus = bindings.as_ref().map(|all| all.iter().flatten().collect::<BTreeSet<_>>().len() as u32);
        if params.report_bindings {
            report_bindings(name, size, bindings.as_deref(), &topology);
        }

        let tag = if params.tag_output { "[%j,%r]<%s>: " } else { "" };
        Ok(Self {
            number: FIRST_JOB,
            programs,
            size,
            universe_size: params.universe_size.or(options.slots).unwrap_or(usable_cpus).max(size),
            socket_name,
            params,
            is_crowded: size > usable_cpus.min(bound_cpus.unwrap_or(u32::MAX)),
            input_rank,
            line_prefix: options.line_prefix.unwrap_or(tag.into()),
            merges_errors: options.merges_errors,
            file_limit,
            profile,
            bindings,
            substitution,
            usable_cpus,
            cpu_set: options.cpu_set.map(|_| topology.cpus().to_vec()),
            _claim: claim,
        })
    }

    pub fn program(&self, rank: u32) -> &Program {
        &self.programs[self.programs.partition_point(|program| program.ranks.end <= rank)]
    }
}

impl Program {
    fn new(app: &App, shared: &Settings, variables: Variables, ranks: Range<u32>, number: u32) -> Result<Self> {
        let own = &app.settings;
        let directory = own.directory.as_deref().or(shared.directory.as_deref()).map(working_directory).transpose()?;

        let inherited = variables.get(OsStr::new("PATH")).cloned().or_else(|| env::var_os("PATH"));
        let search_path = [own.search_path.clone(), inherited.or(Some("/usr/bin:/bin".into()))];
        let search_path = search_path.into_iter().flatten().collect::<Vec<_>>().join(":".as_ref());
        let directories: Vec<&Path> = directory.as_deref().into_iter().chain([Path::new(".")]).collect();
        let path = program::find(&app.command[0], &search_path, &directories)?;
        Ok(Self::assemble(ranks, number, &path, &app.command, variables, directory.as_deref()))
    }

    fn assemble(
        ranks: Range<u32>,
        app_number: u32,
        path: &Path,
        words: &[OsString],
        mut variables: Variables,
        directory: Option<&Path>,
    ) -> Self {
        variables.extend(directory.map(|directory| ("PWD".into(), directory.into())));
        variables.retain(|name, _| !RANK_VARIABLES.iter().any(|ours| name == ours) && name != PMI_VARIABLE);
        let mut arguments: Vec<CString> = words.iter().map(c_string).collect();
        // Programs find their own files through this name, so it must hold in their directory.
        if directory.is_some() && !program::is_bare(&words[0]) {
            arguments[0] = c_string(path);
        }
        let environment =
            variables.into_iter().map(|(name, value)| c_string([name, value].join("=".as_ref()))).collect();
        Self { ranks, app_number, path: c_string(path), arguments, environment, directory: directory.map(c_string) }
    }
}

fn refuse_foreign_programs(params: &Params, programs: &[Program]) -> Result<()> {
    let mut paths = programs.iter().map(|program| Path::new(OsStr::from_bytes(program.path.to_bytes())));
    if params.substitute_mpi { paths.try_for_each(refuse_static_open_mpi) } else { Ok(()) }
}

fn working_directory(wanted: &Path) -> Result<PathBuf> {
    // The dot makes a plain file fail too.
    let found = wanted.join(".").metadata().and_then(|_| wanted.canonicalize());
    found.map_err(|error| Fault::cannot(format_args!("use {wanted:?} as the working directory"), &error))
}

/// The variables that differ from rank to rank.
pub fn rank_environment(rank: u32) -> [CString; RANK_VARIABLES.len()] {
    RANK_VARIABLES.map(|name| c_string(format!("{name}={rank}")))
}

fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).expect("arguments, variables and text files hold no NUL")
}

fn load_params(options: &Options) -> Result<Loaded> {
    let mut inputs = Inputs { command_line: options.mca.clone(), ..Inputs::of_this_process() };
    if let Some(seconds) = env::var("MPIEXEC_TIMEOUT").ok().filter(|seconds| !seconds.is_empty()) {
        // Hydra reads -1 as "never".
        let parsed: i32 = seconds
            .trim()
            .parse()
            .map_err(|_| Fault::usage(format!("MPIEXEC_TIMEOUT takes a whole number of seconds, not {seconds:?}")))?;
        inputs.environment.insert(0, ("TUTTI_JOB_TIMEOUT".into(), parsed.max(0).to_string()));
    }
    Ok(Loaded::read(&inputs)?)
}

fn allowed_topology(cpu_set: Option<&[u32]>) -> Result<Topology> {
    let mut topology = Topology::allowed();
    if let Some(wanted) = cpu_set {
        if let Some(cpu) = wanted.iter().find(|cpu| !topology.cpus().contains(cpu)) {
            let allowed = format_cpu_list(topology.cpus());
            return Err(Fault::usage(format!("--cpu-set names CPU {cpu}, but only {allowed} may be used")));
        }
        topology.retain(|cpu| wanted.contains(cpu));
    }
    Ok(topology)
}

/// How many ranks a program gets without `-n`.
fn default_ranks(options: &Options, params: &Params, topology: &Topology, usable_cpus: u32) -> u32 {
    if options.apps.len() > 1 {
        return 1;
    }
    let by_pattern = params.map_by.and_then(|map_by| super::placement::pattern_size(topology, map_by));
    options.ranks_per_node.or(by_pattern).or(options.slots).unwrap_or_else(|| {
        let width = params.map_by.and_then(|map_by| map_by.cores_per_rank).or(options.cores_per_rank).unwrap_or(1);
        (usable_cpus.min(topology.parts(Part::Core).len() as u32) / width).max(1)
    })
}

fn checked_size(counts: &[u32], limit: FileLimit) -> Result<u32> {
    let size: u64 = counts.iter().copied().map(u64::from).sum();
    let needed = size * FILES_PER_RANK + SPARE_FILES;
    u32::try_from(size).ok().filter(|_| needed <= limit.raised).ok_or_else(|| {
        Fault::usage(format!("{size} ranks need {needed} open files, but the limit is {} (ulimit -Hn)", limit.raised))
    })
}

fn user_variables(shared: &Settings, own: &Settings) -> Variables {
    let inherits = own.inherits.or(shared.inherits).unwrap_or(true);
    let is_parameter =
        |name: &OsStr| ["TUTTI_", "OMPI_MCA_"].iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()));
    let mut variables: Variables = env::vars_os().filter(|(name, _)| inherits || is_parameter(name)).collect();
    for (name, value) in shared.variables.iter().chain(&own.variables) {
        variables.extend(value.clone().or_else(|| env::var_os(name)).map(|value| (name.clone(), value)));
    }
    variables
}

fn job_variables(loaded: &Loaded, size: u32, socket_name: &str) -> Variables {
    let mut variables = Variables::from([(SOCKET_VARIABLE.into(), socket_name.into())]);
    variables.extend(SIZE_VARIABLES.map(|name| (name.into(), size.to_string().into())));
    for (declared, _) in loaded.entries().filter(|(_, source)| **source == Source::CommandLine) {
        variables.insert(format!("{MCA_PREFIX}{}", declared.name).into(), declared.value(&loaded.params).into());
    }
    // Ranks read these files again, perhaps from another directory.
    let files = loaded.params.param_file.split(',').filter_map(|path| std::path::absolute(path).ok());
    let files = files.map(OsString::from).collect::<Vec<_>>().join(",".as_ref());
    if files != *loaded.params.param_file {
        variables.insert(format!("{MCA_PREFIX}param_file").into(), files);
    }
    variables
}

/// Unasked, only one job at a time binds to a set of CPUs. The kernel can then move the ranks of others to idle ones.
fn bind(
    topology: &Topology,
    size: u32,
    usable_cpus: u32,
    wishes: Wishes,
) -> Result<(Option<Vec<Cpus>>, Option<Listener>)> {
    let is_unasked = wishes == Wishes::default();
    if is_unasked && size > usable_cpus {
        return Ok((None, None));
    }
    let Some(bindings) = place(topology, size as usize, wishes)? else { return Ok((None, None)) };
    let claim = Listener::bind(&format!("tutti-cpus-{:.80}", format_cpu_list(topology.cpus()))).ok();
    Ok(((claim.is_some() || !is_unasked).then_some(bindings), claim))
}

fn report_bindings(name: &str, size: u32, bindings: Option<&[Cpus]>, topology: &Topology) {
    for rank in 0..size as usize {
        let place = match bindings {
            Some(bindings) => format!("is bound to CPUs {}", format_cpu_list(&bindings[rank])),
            None => format!("is not bound, and may use CPUs {}", format_cpu_list(topology.cpus())),
        };
        say(name, &format!("rank {rank} {place}"));
    }
}

#[cfg(test)]
mod tests {
    use tutti_params::placement::{BindTo, Level};

    use super::*;

    #[test]
    fn only_one_job_at_a_time_binds_unasked() {
        // CPUs that no real job, and no other run of this test, has.
        let first = 10_000 + process::id() as u32;
        let topology = Topology::at("", vec![first, first + 1]);
        let binds = |size, wishes| bind(&topology, size, 2, wishes).unwrap().0.is_some();
        let earlier = bind(&topology, 2, 2, Wishes::default()).unwrap();
        assert!(earlier.0.is_some());
        assert!(!binds(2, Wishes::default()));
        assert!(binds(2, Wishes { bind_to: Some(BindTo::Parts(Level::Core, 1)), ..Wishes::default() }));
        drop(earlier);
        assert!(binds(2, Wishes::default()));
        assert!(!binds(3, Wishes::default()));
    }
}
