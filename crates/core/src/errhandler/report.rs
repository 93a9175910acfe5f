//! What a rank prints when something goes wrong. Nothing here needs the lock.

use tutti_sys::process::stdio;

use crate::environment;
use crate::error::Error;
use crate::runtime::link;

/// Not the error's class: 6 or 11 would read as a signal.
const FATAL_STATUS: i32 = 1;

/// Prints the error and ends the job.
pub fn fatal(call: &str, error: &Error) -> ! {
    print(&format!("{call} failed with {}", error.name()), error.cause());
    link::abort(FATAL_STATUS)
}

/// For a step of a teardown, which goes on.
pub fn warn(step: &str, error: &Error) {
    print(&format!("warning: {step} failed with {}", error.name()), error.cause());
}

/// Writes once, so that the lines of several ranks do not mix.
pub fn print(headline: &str, details: &str) {
    print_as("rank", headline, details);
}

/// The same with another word for a rank.
pub fn print_as(noun: &str, headline: &str, details: &str) {
    let who = match link::launcher().map(|launcher| (launcher.rank(), launcher.spawn_number())) {
        Ok((rank, Some(job))) => format!("{noun} {rank} of spawned job {job}"),
        Ok((rank, None)) => format!("{noun} {rank}"),
        Err(_) => "a process".to_owned(),
    };
    let mut text =
        format!("tutti: {who} ({}, pid {}): {headline}\n", environment::processor_name(), std::process::id());
    text.extend(details.lines().flat_map(|line| ["  ", line, "\n"]));
    stdio::write_error(&text);
}
