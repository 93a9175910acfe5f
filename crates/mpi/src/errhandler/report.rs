//! What a rank prints when something goes wrong.

use std::io::Write;

use crate::environment;
use crate::error::Error;
use crate::process::Process;

/// Prints the error and ends the job. The status is the error's class, which no shell mistakes for a signal.
pub fn fatal(process: &Process, call: &str, error: &Error) -> ! {
    print(process, &format!("{call} failed with {}", error.name()), error.cause());
    process.abort(error.class().code())
}

/// For a step of a teardown, which goes on.
pub fn warn(process: &Process, step: &str, error: &Error) {
    print(process, &format!("warning: {step} failed with {}", error.name()), error.cause());
}

/// Writes once, so that the lines of several ranks do not mix.
pub fn print(process: &Process, headline: &str, details: &str) {
    let place = format!("{}, pid {}", environment::processor_name(), std::process::id());
    let who = process.world_rank().map_or_else(|| "a process".to_owned(), |rank| format!("rank {rank}"));
    let mut text = format!("tutti: {who} ({place}): {headline}\n");
    text.extend(details.lines().flat_map(|line| ["  ", line, "\n"]));
    // With standard error closed there is nobody left to tell.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
