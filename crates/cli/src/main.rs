//! The `tutti` command. Under its other names it is `mpiexec` and the compiler wrappers.

#![deny(unsafe_code)]

mod accessories;
mod doctor;
mod draft;
mod fault;
mod info;
mod inspect;
mod mpi;
mod mpiexec;
mod names;
mod profile;
mod program;
mod progress;
mod report;
mod sim;
mod substitution;
mod tune;
mod usage;
mod wrapper;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::fault::Result;
use crate::names::Role;
use crate::wrapper::Language;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Makes `mpi.h` include `smpi/smpi.h`.
const SMPI_FLAG: &str = "-DTUTTI_SMPI";

/// Runs and inspects MPI programs.
#[derive(Parser)]
#[command(name = "tutti", version)]
struct Tutti {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a job (the same as mpiexec)
    Run,
    /// Predict a job's time on a described cluster (the same as smpirun)
    Sim,
    /// Compile and link C (the same as mpicc)
    Cc,
    /// Compile and link C++ (the same as mpicxx)
    Cxx,
    /// Compile and link Fortran (the same as mpifort)
    Fort,
    /// Show what this machine offers, which path a job takes and what a program needs, and try a job
    Doctor(doctor::Request),
    /// Print the shell settings that make prebuilt programs load Tutti under another launcher
    Env,
    /// List the parameters, with the value and source of each
    Info(info::Request),
    /// Show what each rank of a running job is doing
    Inspect(inspect::Request),
    /// Measure this machine, and write the thresholds and algorithms that later jobs use
    Tune(tune::Request),
    #[command(hide = true)]
    Accessories { prefix: PathBuf },
    #[command(hide = true)]
    Explain,
    #[command(hide = true)]
    Locate,
    #[command(hide = true)]
    Crashed {
        rank: u32,
        pid: tutti_sys::process::Pid,
        #[arg(allow_hyphen_values = true)]
        fields: Vec<String>,
    },
    #[command(hide = true)]
    Deputy { singleton: tutti_sys::process::Pid },
    #[command(hide = true)]
    Node {
        #[arg(long)]
        call_back: bool,
    },
}

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let name = words.first().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or("tutti");
    ExitCode::from(dispatch(name, &words).unwrap_or_else(|fault| {
        fault::say(name, &fault.message);
        fault.status
    }))
}

fn dispatch(name: &str, words: &[OsString]) -> Result<u8> {
    let after = |count| words.get(count..).unwrap_or_default();
    match names::role_of(name) {
        Some(Role::Launcher) => return mpiexec::run(name, after(1)),
        Some(Role::Simulator) => return sim::run(name, &words[..1], after(1)),
        Some(Role::Wrapper(language)) => return wrapper::run(language, after(1)),
        Some(Role::SmpiWrapper(language)) => return wrapper::run(language, &[&[SMPI_FLAG.into()], after(1)].concat()),
        None => {}
    }
    // These take flags with one dash, so clap must not see their arguments.
    let has_role = words.get(1).and_then(|word| names::role_of_subcommand(word.to_str()?)).is_some();
    let parsed = if has_role { &words[..2] } else { words };
    match Tutti::parse_from(parsed).command {
        Command::Run => mpiexec::run(name, after(2)),
        Command::Sim => sim::run(name, parsed, after(2)),
        Command::Cc => wrapper::run(Language::C, after(2)),
        Command::Cxx => wrapper::run(Language::Cxx, after(2)),
        Command::Fort => wrapper::run(Language::Fortran, after(2)),
        Command::Doctor(request) => doctor::run(&request),
        Command::Env => substitution::print_settings(),
        Command::Info(request) => info::run(&request),
        Command::Inspect(request) => inspect::run(&request),
        Command::Tune(request) => tune::run(&request),
        Command::Accessories { prefix } => accessories::write(Tutti::command(), &prefix),
        Command::Explain => inspect::explain(),
        Command::Crashed { rank, pid, fields } => report::tell_of_crash(rank, pid, &fields),
        Command::Locate => inspect::locate(),
        Command::Deputy { singleton } => mpiexec::serve(name, singleton),
        Command::Node { call_back } => mpiexec::daemon::run("mpiexec", call_back),
    }
}
