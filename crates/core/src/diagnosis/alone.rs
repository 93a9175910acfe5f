//! The deadlock report of a process that has no `mpiexec`.

use std::io::Write;
use std::process::{Command, Stdio};

use tutti_boot::Field;
use tutti_boot::picture::{DEADLOCK_STATUS, Picture, Sighting, Survey};

use crate::runtime::link;

pub(super) fn report_deadlock(picture: Picture) -> ! {
    let calls: Vec<_> = picture.waits.iter().map(|wait| wait.call.as_str()).collect();
    let brief = format!("tutti: deadlock: the only rank waits in {}, and nothing can end that\n", calls.join(" and "));
    let rank = Sighting { has_opened_mpi: true, is_mpi_open: true, picture: Some(picture), ..Sighting::default() };
    let report =
        ask_tutti("explain", &Survey { is_deadlock: true, ranks: vec![rank] }.to_text()).unwrap_or(brief.into_bytes());
    // With standard error closed there is nobody left to tell.
    let _ = std::io::stderr().write_all(&report);
    link::abort(DEADLOCK_STATUS.into())
}

/// Leaves the wording and the debug information to the `tutti` command that was installed with this library.
pub(crate) fn ask_tutti(subcommand: &str, question: &str) -> Option<Vec<u8>> {
    let mut command = Command::new(tutti_boot::tutti_command());
    command.arg(subcommand).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut tutti = command.spawn().ok()?;
    tutti.stdin.take()?.write_all(question.as_bytes()).ok()?;
    tutti.wait_with_output().ok().map(|output| output.stdout).filter(|report| !report.is_empty())
}
