//! Why a job failed, as a status and as a line for the user.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use tutti_boot::abort_status;
use tutti_boot::picture::DEADLOCK_STATUS;
use tutti_sys::process::{Pid, signal_name};

use crate::fault::Fault;
use crate::mpiexec::watchdog::status_byte;

/// What `timeout` exits with.
const TIMEOUT_STATUS: u8 = 124;

#[derive(Debug)]
pub enum Verdict {
    Aborted {
        rank: u32,
        code: i32,
    },
    Ended {
        rank: u32,
        pid: Pid,
        status: ExitStatus,
    },
    /// The status is unknown until the process that we started ends, if that one only started the MPI program.
    SkippedFinalize {
        rank: u32,
        pid: Pid,
        call: &'static str,
        status: Option<ExitStatus>,
    },
    TimedOut {
        seconds: u32,
        running: String,
    },
    Deadlocked,
    /// The ranks outlasted a signal from the user.
    Interrupted {
        signal: i32,
    },
    /// Nothing else has failed, but `--check` has reported something.
    Findings,
    /// The singleton that spawned the ranks has failed, and gives its own status.
    Orphaned,
    Fault(Fault),
}

impl Verdict {
    pub fn status(&self) -> u8 {
        match self {
            Self::Aborted { code, .. } => abort_status(*code),
            Self::Ended { status, .. } => status_byte(*status),
            Self::SkippedFinalize { status, .. } => status.map_or(1, status_byte).max(1),
            Self::TimedOut { .. } => TIMEOUT_STATUS,
            Self::Deadlocked => DEADLOCK_STATUS,
            Self::Interrupted { signal } => 128 + *signal as u8,
            Self::Findings => 1,
            Self::Orphaned => 0,
            Self::Fault(fault) => fault.status,
        }
    }

    /// The rank that has failed.
    pub fn rank(&self) -> Option<u32> {
        if let Self::Aborted { rank, .. } = self { Some(*rank) } else { self.ended_rank() }
    }

    /// The rank whose end it is about.
    pub fn ended_rank(&self) -> Option<u32> {
        match self {
            Self::Ended { rank, .. } | Self::SkippedFinalize { rank, .. } => Some(*rank),
            _ => None,
        }
    }

    /// `host` is that of the rank, if it is worth naming.
    pub fn message(&self, host: Option<&str>) -> String {
        let (at, on) = host.map(|host| (format!("{host}, "), format!(" ({host})"))).unwrap_or_default();
        match self {
            Self::Aborted { rank, code } => format!("rank {rank}{on} aborted the job with code {code}"),
            Self::Ended { rank, pid, status } => format!("rank {rank} ({at}pid {pid}) {}", describe(*status)),
            Self::SkippedFinalize { rank, pid, call, status } => {
                let ending = status.map_or("ended".into(), describe);
                format!("rank {rank} ({at}pid {pid}) {ending} without calling {call}")
            }
            Self::TimedOut { seconds, running } => {
                format!("timeout: the job was ended after {seconds} s, with ranks {running} still running")
            }
            Self::Deadlocked => "deadlock".into(),
            Self::Interrupted { signal: libc::SIGKILL } => "killed the ranks that outlived their mpiexec".into(),
            Self::Interrupted { signal } => format!("killed the ranks that still ran after {}", signal_name(*signal)),
            Self::Findings => "the job ran to its end, but --check has found mistakes".into(),
            Self::Orphaned => "the process that spawned the ranks has ended".into(),
            Self::Fault(fault) => fault.message.clone(),
        }
    }
}

pub fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) if status.core_dumped() => format!("was killed by {} (core dumped)", signal_name(signal)),
        Some(signal) => format!("was killed by {}", signal_name(signal)),
        None => format!("exited with status {}", status_byte(status)),
    }
}
