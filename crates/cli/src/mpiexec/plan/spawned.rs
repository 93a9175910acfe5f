//! The plan for the ranks that `MPI_Comm_spawn` asks for.

use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};

use tutti_boot::protocol::SOCKET_VARIABLE;
use tutti_boot::spawn::{Command, Request};

use super::layout::Layout;
use super::program::working_directory;
use super::{
    Plan, Program, SIZE_VARIABLES, Variables, by_rank, check_starter, program_ranks, refuse_foreign_programs,
    unlisted_socket_name,
};
use crate::fault::Result;
use crate::mpiexec::binding::Binding;
use crate::mpiexec::environment::split;
use crate::program;

impl Plan {
    /// `running` has the ranks that there are already, by host. The new ones take the slots that are free.
    pub fn spawned(&self, number: u32, request: &Request, running: &[(&str, u32)]) -> Result<Self> {
        let hosts = &self.hosts;
        let mut taken = vec![0; hosts.all.len()];
        running
            .iter()
            .filter_map(|(name, count)| Some((hosts.find(name)?, count)))
            .for_each(|(at, count)| taken[at] += count);
        let commands = || request.commands.iter().filter(|command| command.ranks > 0);
        let demand = |command: &Command| {
            Ok((command.ranks, (!command.hosts.is_empty()).then(|| hosts.named_by_spawn(&command.hosts)).transpose()?))
        };
        let demands = commands().map(demand).collect::<Result<Vec<_>>>()?;
        let layout = Layout::new(hosts, self.rules, &demands, &taken, &self.params, self.file_limit)?;
        check_starter(&self.starter, &layout)?;
        let (size, socket_name) = (layout.is_local.len() as u32, unlisted_socket_name());
        let mut job_variables = Variables::from([(SOCKET_VARIABLE.into(), socket_name.as_str().into())]);
        job_variables.extend(SIZE_VARIABLES.map(|name| (name.into(), size.to_string().into())));
        let mut programs = Vec::<Program>::new();
        for (command, ranks) in commands().zip(program_ranks(&layout)) {
            let mut variables: Variables =
                request.environment.iter().chain(&command.variables).filter_map(|variable| split(variable)).collect();
            variables.extend(job_variables.clone());
            self.substitution.apply(&mut variables);
            programs.push(program(request, command, variables, ranks)?);
        }
        refuse_foreign_programs(&self.params, &programs)?;
        let wishes = self.wishes.unbound();
        let named = commands()
            .flat_map(|command| &command.variables)
            .filter_map(|variable| split(variable))
            .map(|(name, _)| name);
        let running_here = hosts.all.iter().zip(taken).filter(|(host, _)| host.is_local).map(|(_, count)| count).sum();
        let binding = Binding::settle(&wishes, layout.local_ranks().len() as u32, running_here)?;
        Ok(Self {
            number,
            programs,
            size,
            universe_size: self.universe_size.max(size),
            socket_name,
            params: self.params.clone(),
            is_crowded: binding.is_crowded,
            bindings: by_rank(&binding, &layout),
            nodes: layout.nodes,
            hosts: hosts.clone(),
            starter: self.starter.clone(),
            exported: self.exported.iter().cloned().chain(named).collect(),
            wishes,
            substitution: self.substitution.clone(),
            input_rank: None,
            line_prefix: self.line_prefix.clone(),
            merges_errors: self.merges_errors,
            file_limit: self.file_limit,
            profile: None,
            simulation: None,
            rules: self.rules,
            _binding: binding,
        })
    }
}

fn program(
    request: &Request,
    command: &Command,
    variables: Variables,
    (ranks, runs_here): (Range<u32>, bool),
) -> Result<Program> {
    let base = Path::new(&request.directory);
    let directory =
        working_directory(&command.directory.as_ref().map_or(base.into(), |wanted| base.join(wanted)), runs_here)?;

    let folders = |list: &OsStr| env::split_paths(list).map(|folder| base.join(folder)).collect::<Vec<_>>();
    let wanted = command.search_path.as_deref().map(folders).unwrap_or_default();
    let inherited =
        folders(variables.get(OsStr::new("PATH")).map_or(program::DEFAULT_PATH.as_ref(), OsString::as_os_str));
    let is_bare = program::is_bare(&command.program);
    let searched = wanted.iter().chain(inherited.iter().filter(|_| is_bare)).map(PathBuf::as_path);
    let searched: Vec<&Path> = searched.chain([&*directory, base]).collect();
    let path = match program::find_among(&command.program, searched.iter().map(PathBuf::from)) {
        Err(_) if !runs_here => command.program.clone().into(),
        found => found?,
    };
    let search_path = searched.iter().map(|folder| folder.as_os_str()).collect::<Vec<_>>().join(":".as_ref());

    // A child that spawns itself must find what only these keys have led to.
    let name =
        if command.search_path.is_some() || command.directory.is_some() { path.as_os_str() } else { &command.program };
    let words: Vec<_> = [name.to_owned()].into_iter().chain(command.arguments.iter().cloned()).collect();
    Ok(Program::assemble(ranks, command.app_number, (&path, search_path), &words, variables, Some(&directory)))
}
