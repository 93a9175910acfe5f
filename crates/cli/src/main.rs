//! The `tutti` command. Under its other names it is `mpiexec` and the compiler wrappers.

#![deny(unsafe_code)]

mod draft;
mod fault;
mod info;
mod inspect;
mod mpi;
mod mpiexec;
mod profile;
mod program;
mod progress;
mod report;
mod sim;
mod substitution;
mod tune;
mod wrapper;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::fault::Result;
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
    /// Print the shell settings that make prebuilt programs load Tutti under another launcher
    Env,
    /// List the parameters, with the value and source of each
    Info(info::Request),
    /// Show what each rank of a running job is doing
    Inspect(inspect::Request),
    /// Measure this machine, and write the thresholds and algorithms that later jobs use
    Tune(tune::Request),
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
    // Distributions add a suffix, as in mpicc.tutti.
    match name.split('.').next().unwrap_or(name) {
        "mpiexec" | "mpirun" | "oshrun" | "shmemrun" => return mpiexec::run(name, after(1)),
        "smpicc" => return wrapper::run(Language::C, &[&[SMPI_FLAG.into()], after(1)].concat()),
        "smpicxx" => return wrapper::run(Language::Cxx, &[&[SMPI_FLAG.into()], after(1)].concat()),
        "smpirun" => return sim::run(name, &words[..1], after(1)),
        "mpicc" | "oshcc" | "shmemcc" => return wrapper::run(Language::C, after(1)),
        "mpicxx" | "mpic++" | "mpiCC" | "oshc++" | "oshcxx" | "oshCC" | "shmemc++" | "shmemcxx" | "shmemCC" => {
            return wrapper::run(Language::Cxx, after(1));
        }
        "mpifort" | "mpif90" | "mpif77" | "smpif90" | "smpiff" => return wrapper::run(Language::Fortran, after(1)),
        _ => {}
    }
    // These take flags with one dash, so clap must not see their arguments.
    let parsed = if words.get(1).is_some_and(|word| ["run", "sim", "cc", "cxx", "fort"].iter().any(|it| word == it)) {
        &words[..2]
    } else {
        words
    };
    match Tutti::parse_from(parsed).command {
        Command::Run => mpiexec::run(name, after(2)),
        Command::Sim => sim::run(name, parsed, after(2)),
        Command::Cc => wrapper::run(Language::C, after(2)),
        Command::Cxx => wrapper::run(Language::Cxx, after(2)),
        Command::Fort => wrapper::run(Language::Fortran, after(2)),
        Command::Env => substitution::print_settings(),
        Command::Info(request) => info::run(&request),
        Command::Inspect(request) => inspect::run(&request),
        Command::Tune(request) => tune::run(&request),
        Command::Explain => inspect::explain(),
        Command::Crashed { rank, pid, fields } => report::tell_of_crash(rank, pid, &fields),
        Command::Locate => inspect::locate(),
        Command::Deputy { singleton } => mpiexec::serve(name, singleton),
        Command::Node { call_back } => mpiexec::daemon::run("mpiexec", call_back),
    }
}
