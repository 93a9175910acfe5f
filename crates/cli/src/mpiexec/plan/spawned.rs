//! The plan for the ranks that `MPI_Comm_spawn` asks for.

use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tutti_boot::protocol::SOCKET_VARIABLE;
use tutti_boot::spawn::{Command, Request};
use tutti_sys::process;

use super::{Plan, Program, SIZE_VARIABLES, Variables, checked_size, refuse_foreign_programs, working_directory};
use crate::fault::{Fault, Result};
use crate::mpiexec::command_line::{check_host, split_slots};
use crate::program;

impl Plan {
    /// `running` counts the ranks that there are already. The new ones are not bound, since those have their cores.
    pub fn spawned(&self, number: u32, request: &Request, running: u32) -> Result<Self> {
        let counts: Vec<u32> = request.commands.iter().map(|command| command.ranks).chain([running]).collect();
        let total = checked_size(&counts, self.file_limit)?;
        let (size, socket_name) = (total - running, unlisted_socket_name());
        let mut job_variables = Variables::from([(SOCKET_VARIABLE.into(), socket_name.as_str().into())]);
        job_variables.extend(SIZE_VARIABLES.map(|name| (name.into(), size.to_string().into())));
        let mut programs = Vec::<Program>::new();
        for command in request.commands.iter().filter(|command| command.ranks > 0) {
            let first = programs.last().map_or(0, |previous| previous.ranks.end);
            let mut variables: Variables =
                request.environment.iter().chain(&command.variables).filter_map(split).collect();
            variables.extend(job_variables.clone());
            self.substitution.apply(&mut variables);
            programs.push(program(request, command, variables, first..first + command.ranks)?);
        }
        refuse_foreign_programs(&self.params, &programs)?;
        Ok(Self {
            number,
            programs,
            size,
            universe_size: self.universe_size.max(size),
            socket_name,
            params: self.params.clone(),
            is_crowded: total > self.usable_cpus,
            substitution: self.substitution.clone(),
            usable_cpus: self.usable_cpus,
            input_rank: None,
            line_prefix: self.line_prefix.clone(),
            merges_errors: self.merges_errors,
            file_limit: self.file_limit,
            profile: None,
            bindings: self.cpu_set.clone().map(|cpus| vec![cpus; size as usize]),
            cpu_set: self.cpu_set.clone(),
            _claim: None,
        })
    }
}

/// One that `tutti inspect` does not take for a job of its own.
pub fn unlisted_socket_name() -> String {
    format!("tutti-spawned-{:016x}", process::random())
}

fn program(request: &Request, command: &Command, variables: Variables, ranks: Range<u32>) -> Result<Program> {
    command.hosts.iter().try_for_each(|entry| check_host(split_slots(entry).0)).map_err(Fault::usage)?;
    let base = Path::new(&request.directory);
    let directory = working_directory(&command.directory.as_ref().map_or(base.into(), |wanted| base.join(wanted)))?;

    let folders = |list: &OsStr| env::split_paths(list).map(|folder| base.join(folder)).collect::<Vec<_>>();
    let wanted = command.search_path.as_deref().map(folders).unwrap_or_default();
    let inherited = folders(variables.get(OsStr::new("PATH")).map_or("/usr/bin:/bin".as_ref(), OsString::as_os_str));
    let is_bare = program::is_bare(&command.program);
    let searched = wanted.iter().chain(inherited.iter().filter(|_| is_bare)).map(PathBuf::as_path);
    let path = program::find_among(&command.program, searched.chain([&*directory, base]).map(PathBuf::from))?;

    // A child that spawns itself must find what only these keys have led to.
    let name =
        if command.search_path.is_some() || command.directory.is_some() { path.as_os_str() } else { &command.program };
    let words: Vec<_> = [name.to_owned()].into_iter().chain(command.arguments.iter().cloned()).collect();
    Ok(Program::assemble(ranks, command.app_number, &path, &words, variables, Some(&directory)))
}

fn split(variable: &OsString) -> Option<(OsString, OsString)> {
    let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    Some((parts.next()?.into(), parts.next()?.into()))
}
