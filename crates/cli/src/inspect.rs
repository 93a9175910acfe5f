//! `tutti inspect`: shows what the ranks of a running job are doing.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use tutti_boot::Field;
use tutti_boot::picture::{Place, Survey};
use tutti_boot::protocol::{Message, VERSION};
use tutti_sys::process::{Pid, Status};
use tutti_sys::socket::{Connection, Poller, is_readable};

use crate::fault::{Fault, Result, answer};
use crate::report;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Request {
    /// The job's mpiexec, or any of its ranks. Not needed if you have only one job on this host
    #[arg(value_parser = clap::value_parser!(Pid).range(1..))]
    pid: Option<Pid>,
}

pub fn run(request: &Request) -> Result<u8> {
    let jobs = jobs().map_err(|error| Fault::cannot("list the jobs in /proc/net/unix", &error))?;
    let mpiexec = request.pid.map_or_else(|| only_job(&jobs), |pid| job_of(pid, &jobs))?;
    let survey = ask(&jobs[&mpiexec]).map_err(|error| Fault::cannot(format_args!("inspect job {mpiexec}"), &error))?;
    let size = report::count(survey.ranks.len(), "rank");
    answer(format!("job {mpiexec}, {size}: {}\n{}", command_line(mpiexec), report::picture(&survey)))
}

/// Puts the survey of a singleton's deadlock into words, which its library cannot.
pub fn explain() -> Result<u8> {
    let survey = read_survey(io::stdin()).map_err(|error| Fault::cannot("read the survey", &error))?;
    answer(format!("tutti: {}\n{}", report::deadlock_headline(&survey), report::picture(&survey)))
}

/// Gives a line of source for each stack that a finding of `--check` refers to.
pub fn locate() -> Result<u8> {
    let stacks = io::read_to_string(io::stdin()).ok().and_then(|text| Vec::<Vec<Place>>::from_text(&text));
    let (stacks, mut symbols) =
        (stacks.ok_or_else(|| Fault::failure("cannot read the stacks"))?, report::Symbols::default());
    answer(stacks.iter().map(|callers| symbols.caller(callers).replace('\n', " ") + "\n").collect::<String>())
}

/// The socket of each `mpiexec`, whose name holds its pid.
fn jobs() -> io::Result<BTreeMap<Pid, String>> {
    let sockets = fs::read("/proc/net/unix")?;
    let job = |line: &str| {
        let name = line.split_once(" @")?.1;
        let (pid, random) = name.strip_prefix("tutti-")?.split_once('-')?;
        u64::from_str_radix(random, 16).ok().and(Some((pid.parse().ok()?, name.to_owned())))
    };
    Ok(String::from_utf8_lossy(&sockets).lines().filter_map(job).collect())
}

fn only_job(jobs: &BTreeMap<Pid, String>) -> Result<Pid> {
    match jobs.keys().copied().filter(|&pid| is_ours(pid)).collect::<Vec<_>>()[..] {
        [] => Err(Fault::failure("you have no job running on this host")),
        [only] => Ok(only),
        ref several => {
            let list: String = several.iter().map(|&pid| format!("\n  {pid}  {}", command_line(pid))).collect();
            Err(Fault::usage(format!(
                "you have {} jobs running; name one, as in tutti inspect PID:{list}",
                several.len()
            )))
        }
    }
}

fn job_of(pid: Pid, jobs: &BTreeMap<Pid, String>) -> Result<Pid> {
    let mut ancestry = std::iter::successors(Some(pid), |&pid| Some(Status::of(pid)?.parent));
    match ancestry.find(|pid| jobs.contains_key(pid)) {
        _ if Status::of(pid).is_none() => Err(Fault::failure(format!("there is no process {pid}"))),
        None => Err(Fault::failure(format!("process {pid} is neither Tutti's mpiexec nor one of its ranks"))),
        Some(mpiexec) if !is_ours(mpiexec) => Err(Fault::failure(format!("job {mpiexec} belongs to another user"))),
        Some(mpiexec) => Ok(mpiexec),
    }
}

fn ask(socket: &str) -> io::Result<Survey> {
    let mpiexec = Connection::connect(socket)?;
    if !mpiexec.peer()?.is_same_user {
        return Err(io::Error::other("it belongs to another user"));
    }
    Message::Inspect { version: VERSION }.send(&mpiexec, &[])?;
    let (poller, deadline) = (Poller::new()?, Instant::now() + PATIENCE);
    poller.add(&mpiexec, 0)?;
    while !is_readable(&mpiexec) {
        if deadline <= Instant::now() {
            return Err(io::Error::other("its mpiexec does not answer, and may be stopped"));
        }
        poller.wait(Some(deadline)).for_each(drop);
    }
    match Message::receive(&mpiexec).map(|(message, mut descriptors)| (message, descriptors.pop())) {
        Ok((Message::Surveyed, Some(file))) => {
            let mut file = File::from(file);
            file.rewind().and_then(|()| read_survey(file))
        }
        Ok(_) => Err(io::Error::other("its mpiexec is from another version of Tutti")),
        Err(_) => Err(io::Error::other("it has ended")),
    }
}

fn read_survey(source: impl Read) -> io::Result<Survey> {
    Survey::from_text(&io::read_to_string(source)?).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// Only for choosing: `mpiexec` itself refuses other users.
fn is_ours(pid: Pid) -> bool {
    let owner = |path: &str| fs::metadata(path).ok().map(|found| found.uid());
    owner(&format!("/proc/{pid}")) == owner("/proc/self/")
}

fn command_line(pid: Pid) -> String {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    format!("{:.200}", String::from_utf8_lossy(&words).replace(char::is_control, " ").trim_end())
}
