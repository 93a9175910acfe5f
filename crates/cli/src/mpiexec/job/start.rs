//! Starts the ranks' processes.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use tutti_sys::process::{self, Pid, Spawn, SpawnError};

use crate::fault::{Fault, Result};
use crate::mpiexec::foreign::Tripwire;
use crate::mpiexec::output::{Destination, Source};
use crate::mpiexec::plan::{Plan, Program, rank_environment};

/// The rank of each process, and its output. After a failure they hold the ranks that did start.
#[derive(Default)]
pub struct Started {
    pub children: HashMap<Pid, u32>,
    pub sources: Vec<Source>,
}

impl Started {
    pub fn start_all(&mut self, plan: &Plan, tripwire: Option<&Tripwire>) -> Result<()> {
        if let Some(node) = plan.nodes.iter().find(|node| !node.is_local) {
            return Err(Fault::usage(format!("host {:?} is not this machine", node.host)));
        }
        let no_input = File::open("/dev/null").map_err(|error| Fault::cannot("open /dev/null", &error))?;
        let pattern = plan.line_prefix.replace("%j", &plan.number.to_string()).replace("%h", &process::host_name());
        for program in &plan.programs {
            for rank in program.ranks.clone() {
                self.start(plan, program, rank, &no_input, &pattern, tripwire)
                    .map_err(|error| explain(program, rank, &error))?;
            }
        }
        Ok(())
    }

    fn start(
        &mut self,
        plan: &Plan,
        program: &Program,
        rank: u32,
        no_input: &File,
        pattern: &str,
        tripwire: Option<&Tripwire>,
    ) -> std::result::Result<(), SpawnError> {
        let mut pipe = |stream, destination| {
            let (pipe, writer) = io::pipe().map_err(|cause| SpawnError { step: "create a pipe for", cause })?;
            let prefix = pattern.replace("%r", &rank.to_string()).replace("%s", stream);
            self.sources.push(Source { pipe, destination, prefix });
            Ok(writer)
        };
        let output = pipe("stdout", Destination::Output)?;
        let errors = pipe("stderr", if plan.merges_errors { Destination::Output } else { Destination::Errors })?;
        let seated = plan.nodes.iter().find_map(|node| Some((node, node.ranks.binary_search(&rank).ok()?)));
        let (node, seat) = seated.expect("every rank has a node");
        let own_variables = rank_environment(rank, seat as u32, node.ranks.len() as u32)
            .into_iter()
            .chain(tripwire.map(Tripwire::variable));
        let own_variables: Vec<_> = own_variables.collect();
        let environment: Vec<&CStr> = program.environment.iter().chain(&own_variables).map(CString::as_c_str).collect();
        let spawn = Spawn {
            program: &program.path,
            arguments: &program.arguments.iter().map(CString::as_c_str).collect::<Vec<_>>(),
            environment: &environment,
            directory: program.directory.as_deref(),
            stdio: [
                (plan.input_rank != Some(rank)).then(|| no_input.as_fd()),
                Some(output.as_fd()),
                Some(errors.as_fd()),
            ],
            inherited: tripwire.map(Tripwire::ranks_end),
            cpus: plan.bindings.as_ref().map(|bindings| bindings[rank as usize].as_slice()),
            file_limit: plan.file_limit,
        };
        self.children.insert(spawn.start()?, rank);
        Ok(())
    }
}

fn explain(program: &Program, rank: u32, error: &SpawnError) -> Fault {
    let mut fault = Fault::cannot(format_args!("{} {:?} (rank {rank})", error.step, program.path), &error.cause);
    fault.status = 126;
    match error.cause.kind() {
        // The program itself was there a moment ago.
        io::ErrorKind::NotFound => fault.message += "; its interpreter or loader is missing",
        io::ErrorKind::WouldBlock => fault.message += "; check the limit on processes (ulimit -u)",
        _ => {}
    }
    fault
}
