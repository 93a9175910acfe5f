//! `tutti doctor`: what this machine offers, which path a job takes, what a program needs, and whether a job runs.
//!
//! Whatever might crash or hang is done in a [`child`] process.

mod binary;
mod check;
mod child;
mod findings;
mod job_path;
mod machine;
mod probe;

use std::ffi::OsString;
use std::time::Duration;

use self::findings::{Findings, Row};
use self::probe::Probe;
use crate::fault::{Result, answer};
use crate::mpiexec::command_line::Options;
use crate::mpiexec::plan::load_params;
use crate::program::own_path;
use crate::{VERSION, substitution};

#[derive(clap::Args)]
pub struct Request {
    /// A program, shared library or script whose ABI to find. It is not run
    binary: Option<OsString>,

    /// How long each probe and each trial job may take
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,

    #[arg(long, hide = true, exclusive = true, num_args = 1..)]
    as_probe: Vec<String>,

    #[arg(long, hide = true, exclusive = true)]
    as_rank: bool,
}

/// The status is 1 if anything would keep a job, or the binary, from running.
pub fn run(request: &Request) -> Result<u8> {
    if request.as_rank {
        return check::rank::run();
    }
    if !request.as_probe.is_empty() {
        return Probe::answer(&request.as_probe);
    }
    let binary = request.binary.as_deref().map(binary::locate).transpose()?;
    let limit = Duration::from_secs(request.timeout.into());
    let form = if substitution::is_installed() { "" } else { ", without its libraries" };
    answer(format!("Tutti {VERSION} at {:?}{form}\n", own_path()?))?;

    let mut findings = Findings::default();
    let ucx = Probe::Ucx.ask(limit);
    let offers = machine::Offers { copy: Probe::copy().ask(limit), ucc: Probe::Ucc.ask(limit), ucx };
    findings.tell("This machine", &machine::rows(&offers, limit))?;
    let mut loaded = load_params(&Options::default());
    match &mut loaded {
        Ok(loaded) => findings.tell("A job", &job_path::rows(loaded, &offers))?,
        Err(fault) => findings.tell("A job", &[Row::problem("Parameters", &fault.message)])?,
    }
    if let Some(binary) = binary {
        let params = loaded.as_ref().map(|loaded| loaded.params.clone()).unwrap_or_default();
        findings.tell(&binary.to_string_lossy(), &binary::rows(&binary, &params, limit))?;
    }
    if loaded.is_ok() {
        findings.tell("Two ranks", &check::rows(limit))?;
    }
    findings.conclude()
}
