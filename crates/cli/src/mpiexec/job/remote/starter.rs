//! The commands that start daemons: an agent such as `ssh` for each host, one `srun` for all, or the daemon itself.

use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use tutti_sys::fault;
use tutti_sys::process::{FileLimit, Pid, Spawn};
use tutti_sys::socket::set_nonblocking;

use crate::fault::{Fault, Result};
use crate::mpiexec::environment;
use crate::mpiexec::hosts::Node;
use crate::mpiexec::job::verdict::describe;
use crate::mpiexec::link::CHUNK_BYTES;
use crate::mpiexec::plan::c_string;
use crate::program;

/// Of what a starter says, this much of the end is kept.
const MOST_SAID: usize = 1000;
const MOST_LINES: usize = 6;

/// `srun` takes these as options. They are meant for the user's tasks, and would confine, misplace or garble ours.
const SRUN_OPTIONS: &[&str] = &[
    "SLURM_CPUS_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_GPUS_PER_TASK",
    "SLURM_NTASKS*",
    "SLURM_NPROCS",
    "SLURM_CPU_BIND*",
    "SLURM_MEM_BIND*",
    "SLURM_GPU_BIND",
    "SLURM_TRES_BIND",
    "SLURM_HINT",
    "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    "SLURM_DISTRIBUTION",
    "SLURM_HOSTFILE",
    "SLURM_LABELIO",
    "SRUN_OUTPUT",
    "SRUN_ERROR",
];

pub struct Starter {
    pub pid: Pid,
    pub status: Option<ExitStatus>,
    /// Its standard error, until its daemons are up.
    pub errors: Option<PipeReader>,
    /// One of its daemons was given up. Behind a cut link it would wait for that one for ever.
    pub may_hang: bool,
    name: String,
    said: Vec<u8>,
}

impl Starter {
    /// `link` becomes its standard input and output.
    pub fn for_node(agent: &[OsString], node: &Node, link: BorrowedFd<'_>, limit: FileLimit) -> Result<Self> {
        let mut words = vec![daemon()?.into(), "node".into()];
        if !node.is_local {
            let is_ssh = agent.first().is_some_and(|name| Path::new(name).file_name() == Some("ssh".as_ref()));
            // A terminal would garble the link, and a new master that other logins share would be ended with the job.
            let options = agent
                .iter()
                .cloned()
                .chain(["-T", "-oControlMaster=no"].into_iter().filter(|_| is_ssh).map(OsString::from));
            words = options.chain(node.destination()).chain(words.iter().map(|word: &OsString| quoted(word))).collect();
        }
        Self::run(&words, &[], link, Some(link), limit)
    }

    pub fn srun(hosts: &[&str], invitation: BorrowedFd<'_>, limit: FileLimit) -> Result<Self> {
        let (count, list) = (hosts.len(), hosts.join(","));
        let shape = [format!("--nodes={count}"), format!("--ntasks={count}"), format!("--nodelist={list}")];
        // The ranks are bound and wired up by us, and we decide when the others end if one daemon has.
        let manners = "--ntasks-per-node=1 --overlap --mpi=none --cpu-bind=none --kill-on-bad-exit=0 --wait=0 \
                       --input=all --export=ALL --chdir=/ --job-name=tutti --quiet";
        let words = ["srun"].into_iter().chain(shape.iter().map(String::as_str)).chain(manners.split_whitespace());
        let words = words.map(OsString::from).chain([daemon()?.into(), "node".into(), "--call-back".into()]);
        Self::run(&words.collect::<Vec<_>>(), SRUN_OPTIONS, invitation, None, limit)
    }

    /// Reads what it has said. Returns whether it may say more.
    pub fn listen(&mut self) -> bool {
        let mut chunk = [0; CHUNK_BYTES];
        match self.errors.as_mut().map(|errors| errors.read(&mut chunk)) {
            Some(Ok(len @ 1..)) => self.keep(&chunk[..len]),
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => return false,
        }
        true
    }

    pub fn keep(&mut self, words: &[u8]) {
        self.said.extend_from_slice(words);
        self.said.drain(..self.said.len().saturating_sub(MOST_SAID));
    }

    /// Why its daemon has not come.
    pub fn ending(&self) -> String {
        let ending = self.status.map_or("has closed its output".into(), describe);
        let hint = match self.status.and_then(|status| status.code()) {
            Some(2 | 126 | 127) => {
                format!("; the host needs this version of Tutti at {:?}", daemon().unwrap_or_default())
            }
            _ => String::new(),
        };
        format!("{} {ending}{hint}", self.name)
    }

    /// What it has said, as indented lines.
    pub fn last_words(&mut self) -> String {
        self.listen();
        let said = String::from_utf8_lossy(&self.said);
        let lines = said.lines().map(|line| line.trim().replace(char::is_control, " ")).filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.map(|line| format!("\n  {line}")).collect();
        lines[lines.len().saturating_sub(MOST_LINES)..].concat()
    }

    fn run(
        words: &[OsString],
        hidden: &[&str],
        input: BorrowedFd<'_>,
        output: Option<BorrowedFd<'_>>,
        file_limit: FileLimit,
    ) -> Result<Self> {
        let name = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let cannot_run = |error: io::Error| Fault::cannot(format_args!("run {name}"), &error);
        let path = program::find_here(&words[0])?;
        let (errors, writer) = fault::step("starting a daemon").and_then(|()| io::pipe()).map_err(cannot_run)?;
        set_nonblocking(&errors).map_err(cannot_run)?;
        let variables = env::vars_os().filter(|(name, _)| !environment::is_among(name, hidden));
        let variables: Vec<_> = variables.map(environment::join).map(c_string).collect();
        let arguments: Vec<_> = words.iter().map(c_string).collect();
        let spawn = Spawn {
            program: &c_string(path),
            arguments: &arguments.iter().map(CString::as_c_str).collect::<Vec<_>>(),
            environment: &variables.iter().map(CString::as_c_str).collect::<Vec<_>>(),
            directory: None,
            stdio: [Some(input), output.or(Some(writer.as_fd())), Some(writer.as_fd())],
            inherited: None,
            cpus: None,
            file_limit,
            // Ctrl-C must not cut the link over which it is passed on, and nobody would see a prompt for a password.
            leaves_terminal: true,
        };
        let pid = spawn.start().map_err(|error| cannot_run(error.cause))?;
        Ok(Self { pid, status: None, errors: Some(errors), may_hang: false, name, said: Vec::new() })
    }
}

/// This command, under the name that has subcommands.
fn daemon() -> Result<PathBuf> {
    let own = program::own_path()?;
    Ok(Some(own.with_file_name("tutti")).filter(|sibling| sibling.exists()).unwrap_or(own))
}

/// For the shell on the other host, which may be of the sh or the csh family.
fn quoted(word: &OsStr) -> OsString {
    if word.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._+-".contains(byte)) {
        return word.into();
    }
    let escape = |&byte: &u8| if b"'!\\".contains(&byte) { vec![b'\'', b'\\', byte, b'\''] } else { vec![byte] };
    OsString::from_vec([b'\''].into_iter().chain(word.as_bytes().iter().flat_map(escape)).chain([b'\'']).collect())
}
