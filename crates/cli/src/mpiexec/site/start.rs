//! Starts the processes of a crew's ranks on this node.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tutti_boot::protocol::SOCKET_VARIABLE;
use tutti_sys::fault;
use tutti_sys::process::{self, Pid, Spawn, SpawnError};
use tutti_sys::socket::Poller;

use super::nursery::Nursery;
use super::preload::Preload;
use super::{Ground, Outcome, capacity};
use crate::fault::{Fault, Result, say};
use crate::mpiexec::binding::{Binding, Wishes};
use crate::mpiexec::environment;
use crate::mpiexec::event::Event;
use crate::mpiexec::link::{Launch, Share, Stream};
use crate::mpiexec::plan::{self, c_string, rank_environment};
use crate::mpiexec::static_mpi::Tripwire;

/// All that is settled before the first rank starts, so that no node starts any if one of them cannot.
pub struct Ramp {
    pub socket_name: String,
    number: u32,
    /// `None` for those that have no rank here.
    programs: Vec<Option<Program>>,
    tripwire: Option<Tripwire>,
    no_input: File,
    preload: Option<Preload>,
    _binding: Option<Binding>,
}

struct Program {
    path: CString,
    arguments: Vec<CString>,
    environment: Vec<CString>,
    directory: Option<CString>,
    /// From its first rank's start to its last one's, if they are forked.
    nursery: Option<Nursery>,
}

impl Ramp {
    /// `running` counts the ranks that this node has already.
    pub fn new(number: u32, share: &mut Share, ground: &Ground, running: u32, poller: &Poller) -> Result<Self> {
        let cannot_start = |error| Fault::cannot("start the job", &error);
        let is_simulated = ground.simulation.is_some();
        is_simulated.then(|| capacity::check(share.ranks.len() as u64)).transpose()?;
        let preload = if is_simulated { Preload::find()? } else { None };
        let binding = share.wishes.take().map(|wishes| place(&wishes, share, ground, running)).transpose()?;
        let socket_name = share.socket_name.take().unwrap_or_else(plan::listed_socket_name);
        let tripwire = ground.params.substitute_mpi.then(Tripwire::new).transpose().map_err(cannot_start)?;
        let token = Event::ForeignMpi.token(number);
        tripwire.iter().try_for_each(|wire| poller.add(&wire.watched, token)).map_err(cannot_start)?;
        let program = |launch: &Launch| {
            let is_here = share.ranks.iter().any(|rank| rank.wrapping_sub(launch.first_rank) < launch.ranks);
            is_here.then(|| Program::new(launch, share.is_away, &socket_name, ground, preload.as_ref())).transpose()
        };
        let programs = share.programs.iter().map(program).collect::<Result<_>>()?;
        let no_input = File::open("/dev/null").map_err(|error| Fault::cannot("open /dev/null", &error))?;
        Ok(Self { socket_name, number, programs, tripwire, no_input, preload, _binding: binding })
    }

    /// The wire stays open, so that the program waits to be ended, and adds no complaints of its own.
    pub fn trip(&self, poller: &Poller) -> Fault {
        self.tripwire.iter().for_each(|wire| poller.remove(&wire.watched));
        Tripwire::fault()
    }

    pub fn start(&mut self, share: &Share, rank: u32, ground: &mut Ground, outcome: &mut Outcome) -> Result<Pid> {
        let program = self.programs[share.program_index(rank)].as_mut().expect("the program has a rank here");
        let mut nursery = program.nursery.take();
        let explain = |error| explain(program, rank, &error);
        let mut pipe = |is_errors| {
            let created = fault::step("creating a pipe").and_then(|()| io::pipe());
            let (pipe, writer) = created.map_err(|cause| explain(SpawnError { step: "create a pipe for", cause }))?;
            outcome.pipes.push((self.number, Stream { rank, is_errors }, pipe));
            Ok::<_, Fault>(writer)
        };
        let (output, errors) = (pipe(false)?, pipe(true)?);
        let reads = share.input_rank == Some(rank);
        let input = ground.input.take_if(|_| reads);
        let seat = share.ranks.partition_point(|&other| other < rank);
        let neighbours = ground.simulation.as_ref().map_or(&share.ranks, |run| &run.setup.node(rank).ranks);
        let own_variables =
            rank_environment(rank, neighbours.partition_point(|&other| other < rank) as u32, neighbours.len() as u32);
        let of_tripwire = self.tripwire.as_ref().map(Tripwire::variable);
        let environment = program.environment.iter().chain(&of_tripwire).chain(&own_variables);
        let environment: Vec<&CStr> = environment.map(CString::as_c_str).collect();
        let spawn = Spawn {
            program: &program.path,
            arguments: &program.arguments.iter().map(CString::as_c_str).collect::<Vec<_>>(),
            environment: &environment,
            directory: program.directory.as_deref(),
            stdio: [
                if reads { input.as_ref().map(AsFd::as_fd) } else { Some(self.no_input.as_fd()) },
                Some(output.as_fd()),
                Some(errors.as_fd()),
            ],
            inherited: self.tripwire.as_ref().map(Tripwire::ranks_end),
            cpus: share.cpus.as_ref().map(|cpus| cpus[seat].as_slice()),
            file_limit: ground.file_limit,
            leaves_terminal: false,
        };
        let &Launch { first_rank, ranks, .. } = share.program(rank);
        if self.preload.is_some() && rank == first_rank && ranks > 1 && spawn.cpus.is_none() {
            let environment = &environment[..environment.len() - own_variables.len()];
            nursery = Nursery::open(&Spawn { environment, ..spawn });
        }
        let streams: Vec<_> = [output.as_fd(), errors.as_fd()].into_iter().chain(spawn.stdio[0]).collect();
        let started = nursery.as_ref().map_or_else(|| spawn.start(), |it| it.fork(&own_variables, &streams));
        let pid = started.map_err(explain)?;
        program.nursery = nursery.filter(|_| rank + 1 < first_rank + ranks);
        Ok(pid)
    }
}

impl Program {
    fn new(
        launch: &Launch,
        is_away: bool,
        socket_name: &str,
        ground: &Ground,
        preload: Option<&Preload>,
    ) -> Result<Self> {
        let directory = launch.directory.as_deref().map(Path::new);
        let mut path = c_string(&launch.path);
        if let Some(search_path) = &launch.search_path {
            directory.map(|wanted| plan::working_directory(wanted, true)).transpose()?;
            path = plan::locate(&path, search_path, directory)?;
        }
        let mut environment: Vec<_> = if is_away || ground.substitution.is_some() || preload.is_some() {
            let mut variables = if is_away { environment::of_this_host() } else { Default::default() };
            let given = launch.environment.iter().map(OsString::as_os_str).filter_map(environment::split);
            variables.extend(given);
            variables.insert(SOCKET_VARIABLE.into(), socket_name.into());
            ground.substitution.iter().for_each(|substitution| substitution.apply(&mut variables));
            preload.iter().for_each(|preload| preload.apply(&mut variables));
            variables.into_iter().map(environment::join).map(c_string).collect()
        } else {
            launch.environment.iter().map(c_string).collect()
        };
        environment.extend(ground.simulation.iter().flat_map(|run| run.variables()).map(c_string));
        let arguments = launch.arguments.iter().map(c_string).collect();
        Ok(Self { path, arguments, environment, directory: directory.map(c_string), nursery: None })
    }
}

fn place(wishes: &str, share: &mut Share, ground: &Ground, running: u32) -> Result<Binding> {
    let wishes = Wishes::decode(wishes).ok_or_else(|| Fault::usage(format!("cannot bind ranks by {wishes:?}")))?;
    let ranks = share.ranks.len() as u32;
    plan::check_file_limit(ranks + running, ground.file_limit)?;
    let binding = Binding::settle(&wishes, ranks, running)?;
    if ground.params.report_bindings && share.greeting.is_none() {
        let host = process::host_name();
        binding.report(&share.ranks).iter().for_each(|line| say(&ground.name, &format!("on {host}: {line}")));
    }
    (share.cpus, share.is_crowded) = (binding.cpus.clone(), binding.is_crowded);
    Ok(binding)
}

fn explain(program: &Program, rank: u32, error: &SpawnError) -> Fault {
    let path = OsStr::from_bytes(program.path.to_bytes());
    let mut fault = Fault::cannot(format_args!("{} {path:?} (rank {rank})", error.step), &error.cause);
    fault.status = 126;
    match error.cause.kind() {
        // The program itself was there a moment ago.
        io::ErrorKind::NotFound => fault.message += "; its interpreter or loader is missing",
        io::ErrorKind::WouldBlock => fault.message += "; check the limit on processes (ulimit -u)",
        _ => {}
    }
    fault
}
