//! Runs a command with a time limit, and sees that it leaves no process behind.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use crate::{Result, ensure};

/// Every process of a job inherits this variable, which holds the job's folder.
const MARK: &str = "TUTTITEST_JOB";
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);
const TOOL_LIMIT: Duration = Duration::from_secs(300);

pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl fmt::Display for Ended {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command, folder: &Path) -> Result<String> {
    let ended = run(command, folder, TOOL_LIMIT, None)?;
    ensure(ended.status.success(), format_args!("{command:?}: {ended}"))?;
    Ok(ended.stdout)
}

/// Runs `command` in `folder`, and sends it `signal` once it has printed an `ok` line.
pub fn run(command: &mut Command, folder: &Path, limit: Duration, mut signal: Option<i32>) -> Result<Ended> {
    let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
    let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    // Cargo points this at its own folders, where a library other than the installed one may lie.
    command.env_remove("LD_LIBRARY_PATH").env(MARK, folder).current_dir(folder).stdin(Stdio::null());
    // A user's tuning would change the algorithms and thresholds that tests expect.
    if command.get_envs().all(|(name, _)| name != "TUTTI_TUNING_FILE") {
        command.env("TUTTI_TUNING_FILE", "none");
    }
    command.stdout(fs::File::create(&stdout)?).stderr(fs::File::create(&stderr)?);
    let mut child = command.spawn().map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;

    let deadline = Instant::now() + limit;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        if signal.is_some() && read(&stdout)?.contains("ok ") {
            send(child.id(), signal.take().unwrap_or_default());
        }
        thread::sleep(POLL);
    }
    let is_late = child.try_wait()?.is_none();
    child.kill()?;
    let status = child.wait()?;
    let leftovers = end_leftovers(folder)?;

    let ended = Ended { status, stdout: read(&stdout)?, stderr: read(&stderr)? };
    ensure(!is_late, format_args!("still running after {limit:?}: {ended}"))?;
    ensure(leftovers == 0, format_args!("{leftovers} processes outlived the job: {ended}"))?;
    Ok(ended)
}

/// Kills the job's processes that outlast the grace, and counts them.
fn end_leftovers(folder: &Path) -> Result<usize> {
    let mark = [MARK.as_bytes(), b"=", folder.as_os_str().as_bytes()].concat();
    let is_ours = |pid: &u32| {
        fs::read(format!("/proc/{pid}/environ")).is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == mark))
    };
    let deadline = Instant::now() + GRACE;
    loop {
        let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let alive: Vec<u32> = pids.filter(is_ours).collect();
        if alive.is_empty() || Instant::now() >= deadline {
            alive.iter().for_each(|&pid| send(pid, libc::SIGKILL));
            return Ok(alive.len());
        }
        thread::sleep(POLL);
    }
}

fn send(pid: u32, signal: i32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid.cast_signed(), signal) };
}
