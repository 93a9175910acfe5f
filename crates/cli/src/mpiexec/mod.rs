//! `mpiexec`: starts a job's ranks, passes on their output, and sees that they all end.
//!
//! It runs as two processes. The one that the user started only waits ([`watchdog`]); its child is the parent of the
//! ranks and does the work ([`job`]). If either is killed, the other ends the ranks.

mod command_line;
mod job;
mod output;
mod placement;
mod plan;
mod watchdog;

use std::ffi::OsString;

use crate::VERSION;
use crate::fault::{Result, answer};
use command_line::Question;

/// `name` is what the user called us, for messages.
pub fn run(name: &str, words: &[OsString]) -> Result<u8> {
    let options = command_line::parse(words)?;
    match options.question {
        Some(Question::Help) => answer(command_line::help(name)),
        Some(Question::Version) => answer(format!("{name} (Tutti) {VERSION}\n")),
        None => {
            let plan = plan::Plan::new(name, options)?;
            watchdog::guard(name, |link, signals| job::run(name, &plan, link, signals))
        }
    }
}
