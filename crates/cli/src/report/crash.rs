//! One backtrace for the job, however many ranks have crashed.

use tutti_boot::{Crash, Field};
use tutti_sys::process::{Pid, signal_name, stdio};

use super::symbols::{Source, Symbols};
use super::{count, ranks};
use crate::fault::{Fault, Result};

pub struct Crashed {
    pub rank: u32,
    pub pid: Pid,
    pub crash: Crash,
}

impl Crashed {
    pub fn headline(&self) -> String {
        let Self { rank, pid, crash } = self;
        let cause = match crash.address {
            _ if crash.is_stack_overflow => ": stack overflow".into(),
            Some(address) => format!(" on an access to address {address:#x}"),
            None => String::new(),
        };
        format!("rank {rank} ({}, pid {pid}) was killed by {}{cause}", crash.host, signal_name(crash.signal))
    }
}

/// For a rank of a foreign launcher, which has no `mpiexec` to tell.
pub fn tell_of_crash(rank: u32, pid: Pid, fields: &[String]) -> Result<u8> {
    let crash = Crash::from_text(&fields.join("\0")).ok_or_else(|| Fault::usage("cannot read the crash"))?;
    let crashed = Crashed { rank, pid, crash };
    stdio::write_error(&format!("tutti: {}\n{}", crashed.headline(), backtrace(&crashed, &[])));
    Ok(0)
}

/// Indented lines about `told`, which is one of `all`.
pub fn backtrace(told: &Crashed, all: &[Crashed]) -> String {
    let mut symbols = Symbols::default();
    let mut sources: Vec<_> = told.crash.frames.iter().flat_map(|frame| symbols.sources(frame)).collect();
    let is_named = |source: &Source, is_it: fn(&str) -> bool| source.function.as_deref().is_some_and(is_it);
    if let Some(main) = sources.iter().position(|source| is_named(source, |name| name == "main")) {
        sources.truncate(main + 1);
    }
    let mut lines = Vec::new();
    for run in sources.chunk_by(PartialEq::eq) {
        let verb = if lines.is_empty() { "at  " } else { "from" };
        let repeats = if run.len() > 1 { format!(", {}", count(run.len(), "time")) } else { String::new() };
        lines.push(format!("{verb} {}{repeats}", run[0]));
    }
    if told.crash.is_stack_overflow {
        lines.push("Recurse less deeply, move large arrays to the heap, or raise the limit (ulimit -s).".into());
    }
    let others = || all.iter().filter(|other| other.rank != told.rank);
    let is_alike = |other: &&Crashed| other.crash.frames.first() == told.crash.frames.first();
    let (alike, unlike): (Vec<_>, Vec<_>) = others().partition(is_alike);
    for (crashes, place) in [(alike, "in the same place"), (unlike, "elsewhere")] {
        if !crashes.is_empty() {
            let who = ranks(&crashes.iter().map(|crashed| crashed.rank).collect::<Vec<_>>());
            lines.push(format!("Also crashed {place}: {who}."));
        }
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
