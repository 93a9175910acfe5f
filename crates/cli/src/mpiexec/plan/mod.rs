//! Checks a command line against the machine, and settles everything about the job before any process starts.

mod layout;
mod program;
mod spawned;

use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use tutti_boot::protocol::SOCKET_VARIABLE;
use tutti_params::kind::Kind;
use tutti_params::{Inputs, Loaded, MCA_PREFIX, Params, RemoteLauncher, Source};
use tutti_sys::process::{self, FileLimit};

use self::layout::Layout;
pub use self::layout::check_file_limit;
pub use self::program::{Program, c_string, locate, rank_environment, working_directory};
use super::binding::{Binding, Wishes};
use super::command_line::{App, Input, Options, Settings};
use super::hosts::{Hosts, Node, Rules, Starter};
use super::placement::{self, Cpus};
use super::static_mpi::refuse_static_open_mpi;
use crate::fault::{Fault, Result, say};
use crate::profile::Profile;
use crate::sim::Simulation;
use crate::substitution::{Substitution, Variables};

const SIZE_VARIABLES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];

/// What the peers' launchers read, and the parameters that mean the same.
const PEERS_VARIABLES: [(&str, &str); 6] = [
    ("HYDRA_HOST_FILE", "default_hostfile"),
    ("HYDRA_LAUNCHER", "launcher"),
    ("HYDRA_LAUNCHER_EXEC", "plm_rsh_agent"),
    ("PRTE_MCA_prte_default_hostfile", "default_hostfile"),
    ("PRTE_MCA_plm_ssh_agent", "plm_rsh_agent"),
    ("PRTE_MCA_plm_ssh_args", "plm_rsh_args"),
];

/// The number of the job on the command line. Spawned ones follow.
pub const FIRST_JOB: u32 = 1;

pub struct Plan {
    pub number: u32,
    pub programs: Vec<Program>,
    pub size: u32,
    pub universe_size: u32,
    pub socket_name: String,
    pub params: Params,
    /// Those with ranks of this job.
    pub nodes: Vec<Node>,
    /// All that this job and those that it spawns may use.
    pub hosts: Hosts,
    pub starter: Starter,
    /// The variables that flags have named.
    pub exported: Vec<OsString>,
    pub wishes: Wishes,
    /// On this machine.
    pub is_crowded: bool,
    /// By rank. Other hosts bind their own.
    pub bindings: Option<Vec<Cpus>>,
    pub input_rank: Option<u32>,
    pub line_prefix: String,
    pub merges_errors: bool,
    pub file_limit: FileLimit,
    pub profile: Option<Profile>,
    pub simulation: Option<Arc<Simulation>>,
    substitution: Substitution,
    rules: Rules,
    _binding: Binding,
}

impl Plan {
    pub fn new(name: &str, options: Options) -> Result<Self> {
        let loaded = load_params(&options)?;
        loaded.doubts.iter().for_each(|doubt| say(name, &format!("warning: {doubt}")));
        let mut params = loaded.params.clone();
        // Daemons run in other directories.
        if let Some(path) = tutti_boot::tuning::named_path(&params).and_then(|path| std::path::absolute(path).ok()) {
            params.tuning_file = path.to_string_lossy().into_owned();
        }
        let simulation = Simulation::prepare(name, &options, &params)?.map(Arc::new);
        let Options { cores_per_rank, cpu_set, .. } = &options;
        let placement =
            placement::Wishes { bind_to: params.bind_to, map_by: params.map_by, cores_per_rank: *cores_per_rank };
        let mut wishes = Wishes { placement, cpu_set: cpu_set.clone() };
        if simulation.is_some() {
            (wishes, params.pretend_nodes) = (wishes.unbound(), 1);
        }
        // If the CPUs are those of other hosts, only binding a rank here must fail.
        let topology = wishes.topology().or_else(|_| Wishes::default().topology())?;

        let (hosts, rules, demands) = match &simulation {
            Some(simulation) => layout::simulated_wishes(&simulation.counts),
            None => layout::read_wishes(&options, &params, &topology)?,
        };
        let file_limit = process::raise_file_limit().map_err(|error| Fault::cannot("read the limits", &error))?;
        let layout = Layout::new(&hosts, rules, &demands, &vec![0; hosts.all.len()], &params, file_limit)?;
        let size = layout.is_local.len() as u32;
        match &simulation {
            _ if !params.display_map => {}
            Some(simulation) => simulation.describe().for_each(|line| say(name, &line)),
            None => layout.describe().for_each(|line| say(name, &line)),
        }
        let starter = Starter::choose(&params, hosts.is_allocated)?;
        check_starter(&starter, &layout)?;
        let input_rank = match options.input {
            Input::FirstRank => Some(0),
            Input::Rank(rank) if rank < size => Some(rank),
            Input::Rank(rank) => {
                return Err(Fault::usage(format!("--stdin names rank {rank}, but the job has {size}")));
            }
            Input::Nobody => None,
        };

        let socket_name = listed_socket_name();
        let job_variables = job_variables(&loaded, size, &socket_name);
        let substitution = Substitution::for_job(&params)?;
        let mut programs = Vec::<Program>::new();
        for ((number, app), ranks) in (0..).zip(&options.apps).zip(program_ranks(&layout)) {
            let mut variables = user_variables(&options.shared, &app.settings);
            variables.extend(job_variables.clone());
            if !hosts.are_all_local() {
                // Other hosts may lack the files.
                for (declared, _) in loaded.entries().filter(|(_, source)| matches!(source, Source::File { .. })) {
                    variables.entry(declared.variable().into()).or_insert_with(|| declared.value(&params).into());
                }
            }
            substitution.apply(&mut variables);
            programs.push(Program::new(app, &options.shared, variables, ranks, number)?);
        }

        refuse_foreign_programs(&params, &programs)?;

        let command = |app: &App| app.command.join(" ".as_ref()).to_string_lossy().into_owned();
        let profile = Profile::prepare(&options.profile, size, || {
            options.apps.iter().map(command).collect::<Vec<_>>().join(" : ")
        })?;

        let local_ranks = layout.local_ranks();
        let binding = Binding::settle(&wishes, local_ranks.len() as u32, 0)?;
        if params.report_bindings {
            binding.report(&local_ranks).iter().for_each(|line| say(name, line));
        }

        let settings = options.apps.iter().map(|app| &app.settings).chain([&options.shared]);
        let tag = if params.tag_output { "[%j,%r]<%s>: " } else { "" };
        Ok(Self {
            number: FIRST_JOB,
            programs,
            size,
            universe_size: params.universe_size.unwrap_or(hosts.slots()).max(size),
            socket_name,
            params,
            is_crowded: binding.is_crowded,
            bindings: by_rank(&binding, &layout),
            nodes: layout.nodes,
            hosts,
            starter,
            exported: settings.flat_map(|settings| &settings.variables).map(|(name, _)| name.clone()).collect(),
            wishes,
            input_rank,
            line_prefix: options.line_prefix.unwrap_or(tag.into()),
            merges_errors: options.merges_errors,
            file_limit,
            profile,
            simulation,
            substitution,
            rules,
            _binding: binding,
        })
    }

    pub fn program(&self, rank: u32) -> &Program {
        &self.programs[self.programs.partition_point(|program| program.ranks.end <= rank)]
    }

    /// For each rank, its node's place in `nodes`.
    pub fn node_of_rank(&self) -> Vec<u32> {
        let mut numbers = vec![0; self.size as usize];
        for (number, node) in (0..).zip(&self.nodes) {
            node.ranks.iter().for_each(|&rank| numbers[rank as usize] = number);
        }
        numbers
    }
}

/// One that `tutti inspect` finds, by the pid in it.
pub fn listed_socket_name() -> String {
    format!("tutti-{}-{:016x}", process::id(), process::random())
}

/// One that `tutti inspect` does not take for a job of its own.
pub fn unlisted_socket_name() -> String {
    format!("tutti-spawned-{:016x}", process::random())
}

/// Each program's ranks, and whether any of them is on this machine.
fn program_ranks(layout: &Layout) -> impl Iterator<Item = (Range<u32>, bool)> {
    layout.counts.iter().scan(0, |next, count| {
        let ranks = *next..*next + count;
        *next = ranks.end;
        Some((ranks.clone(), layout.is_local[ranks.start as usize..ranks.end as usize].contains(&true)))
    })
}

fn by_rank(binding: &Binding, layout: &Layout) -> Option<Vec<Cpus>> {
    let mut seats = binding.cpus.as_ref()?.iter().cloned();
    Some(layout.is_local.iter().map(|&is_local| is_local.then(|| seats.next()).flatten().unwrap_or_default()).collect())
}

fn check_starter(starter: &Starter, layout: &Layout) -> Result<()> {
    layout.nodes.iter().find(|node| !node.is_local).map_or(Ok(()), |node| starter.check(&node.host))
}

fn refuse_foreign_programs(params: &Params, programs: &[Program]) -> Result<()> {
    if params.substitute_mpi { programs.iter().map(Program::file).try_for_each(refuse_static_open_mpi) } else { Ok(()) }
}

pub fn load_params(options: &Options) -> Result<Loaded> {
    let mut inputs = Inputs { command_line: options.mca.clone(), ..Inputs::of_this_process() };
    if let Some(seconds) = env::var("MPIEXEC_TIMEOUT").ok().filter(|seconds| !seconds.is_empty()) {
        // Hydra reads -1 as "never".
        let parsed: i32 = seconds
            .trim()
            .parse()
            .map_err(|_| Fault::usage(format!("MPIEXEC_TIMEOUT takes a whole number of seconds, not {seconds:?}")))?;
        inputs.environment.insert(0, ("TUTTI_JOB_TIMEOUT".into(), parsed.max(0).to_string()));
    }
    for (variable, name) in PEERS_VARIABLES {
        // A site may name a launcher of Hydra's that Tutti lacks, such as `pbs`, for all of its users.
        let is_usable = |value: &String| name != "launcher" || RemoteLauncher::parse(value).is_some();
        let value = env::var(variable).ok().filter(|value| !value.is_empty() && is_usable(value));
        inputs.environment.splice(..0, value.map(|value| (format!("OMPI_MCA_{name}"), value)));
    }
    Ok(Loaded::read(&inputs)?)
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
