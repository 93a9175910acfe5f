//! `mpiexec`: starts a job's ranks, passes on their output, and sees that they all end.
//!
//! It runs as two processes. The one that the user started only waits ([`watchdog`]); its child is the parent of the
//! ranks and does the work ([`job`]). If either is killed, the other ends the ranks. On other nodes a [`daemon`] is
//! the ranks' parent.

mod binding;
mod callback;
pub mod command_line;
pub mod daemon;
mod environment;
mod event;
pub mod hosts;
mod job;
mod link;
pub mod mailbox;
mod output;
mod placement;
pub mod plan;
mod site;
pub mod static_mpi;
mod watchdog;

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;

use tutti_boot::protocol::Message;
use tutti_sys::process::Pid;
use tutti_sys::socket::Connection;

use crate::VERSION;
use crate::fault::{Fault, Result, answer};
use command_line::{Options, Question};
pub use output::Rounds;
pub use watchdog::status_byte;

const SUPERVISOR: &str = "the job's supervisor";

/// `name` is what the user called us, for messages.
pub fn run(name: &str, words: &[OsString]) -> Result<u8> {
    start(name, command_line::parse(words, false)?)
}

pub fn start(name: &str, options: Options) -> Result<u8> {
    match options.question {
        Some(Question::Help) => answer(help(name, options.simulator.is_called)),
        Some(Question::Settings) => answer(crate::sim::list_settings()),
        Some(Question::Version) => answer(format!("{name} (Tutti) {VERSION}\n")),
        None => {
            let plan = plan::Plan::new(name, options)?;
            watchdog::guard(name, SUPERVISOR, |watchdog, signals| job::run(name, plan, None, watchdog, signals))
        }
    }
}

fn help(name: &str, is_simulator: bool) -> String {
    let command = |subcommand| if name == "tutti" { format!("tutti {subcommand}") } else { name.into() };
    if is_simulator { crate::sim::usage(&command("sim")) } else { command_line::usage(&command("run"), false) }.help()
}

/// Runs with no ranks of its own, for those that a singleton spawns. Standard input is the connection to it.
pub fn serve(name: &str, singleton: Pid) -> Result<u8> {
    let socket = io::stdin().as_fd().try_clone_to_owned().map_err(|error| Fault::cannot("start the job", &error))?;
    let connection = Connection::from(socket);
    let mca = [("bind_to", "none"), ("job_timeout", "0")].map(|(name, value)| (name.into(), value.into())).into();
    let mut plan = plan::Plan::new(name, Options { mca, ..Options::default() })?;
    plan.socket_name = plan::unlisted_socket_name();
    let singleton = job::Singleton::new(&connection, singleton);
    let status = watchdog::guard(name, SUPERVISOR, |watchdog, signals| {
        job::run(name, plan, Some(singleton), watchdog, signals)
    })?;
    // Both processes come here, so the singleton hears of it even if one was killed. It may be gone itself.
    let _ = Message::Abort { code: status.into() }.send(&connection, &[]);
    Ok(status)
}
