//! `tutti sim` and `smpirun`: `mpiexec` with further flags, whose ranks meet through a scheduler.

mod calibrate;
mod explore;
mod outcome;
mod placement;
mod run;
mod setup;

use std::ffi::OsString;

pub use outcome::{LinkLoad, Outcome};
pub use run::Run;
pub use setup::Simulation;

use crate::fault::Result;
use crate::mpiexec::{self, command_line};
use crate::usage::Usage;

/// `command` is how the user called the simulator, and `words` are what followed.
pub fn run(name: &str, command: &[OsString], words: &[OsString]) -> Result<u8> {
    if words.first().is_some_and(|word| word == "calibrate") {
        return calibrate::run(name, &words[1..]);
    }
    let options = command_line::parse(words, true)?;
    match options.simulator.seeds_to_explore.filter(|_| options.question.is_none()) {
        Some(count) => explore::run(name, command, words, options, count),
        None => mpiexec::start(name, options),
    }
}

pub fn usage(command: &str) -> Usage {
    Usage { subcommands: vec![calibrate::usage(command)], ..command_line::usage(command, true) }
}

/// For `--help-cfg`.
pub fn list_settings() -> String {
    let describe = |key: &tutti_sim::settings::Key| {
        let others: String = key.aliases.iter().map(|alias| format!(", {alias}")).collect();
        format!("{}{others} (default {:?})\n    {}\n", key.name, key.default, key.help)
    };
    tutti_sim::settings::keys().iter().map(describe).collect()
}
