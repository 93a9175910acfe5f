//! Runs a command with a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tutti_sys::memory::memfd;
use tutti_sys::process::{end_with_parent, signal_name};

use crate::fault::describe;

const POLL: Duration = Duration::from_millis(2);
/// Only so much of a stream's end is kept.
const MOST_BYTES: u64 = 1 << 20;

pub struct Ended {
    pub is_success: bool,
    pub output: Vec<u8>,
    pub errors: String,
}

/// The error completes a sentence about the command, which has not started, has crashed or has hung.
pub fn run(command: &mut Command, limit: Duration) -> Result<Ended, String> {
    let (status, [output, errors]) =
        capture(command, limit).map_err(|error| format!("could not be run: {}", describe(&error)))?;
    let status = status.ok_or_else(|| format!("did not end within {} s", limit.as_secs()))?;
    if let Some(signal) = status.signal() {
        return Err(format!("was killed by {}", signal_name(signal)));
    }
    Ok(Ended { is_success: status.success(), output, errors: String::from_utf8_lossy(&errors).trim_end().into() })
}

/// The streams are files, since a pipe would stay open for as long as any descendant of the command lives.
fn capture(command: &mut Command, limit: Duration) -> io::Result<(Option<ExitStatus>, [Vec<u8>; 2])> {
    let (output, errors) = (File::from(memfd(c"tutti-output", 0)?), File::from(memfd(c"tutti-errors", 0)?));
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let (mut child, deadline) = (end_with_parent(command).spawn()?, Instant::now() + limit);
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        thread::sleep(POLL);
    }
    let status = child.try_wait()?;
    // It is not waited for: one that is stuck in a driver may never end.
    child.kill()?;
    Ok((status, [end_of(output)?, end_of(errors)?]))
}

fn end_of(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_BYTES)))?;
    file.take(MOST_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}
