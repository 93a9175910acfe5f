//! The command that reaches another host.

use std::ffi::OsString;
use std::path::Path;

use tutti_params::{Params, RemoteLauncher};
use tutti_sys::process::is_executable;

use crate::fault::{Fault, Result};
use crate::mpiexec::command_line::split_words;
use crate::program::find_here;

#[derive(Clone, Debug, PartialEq)]
pub enum Starter {
    /// A program with the manners of `ssh`, and its first arguments.
    Agent(Vec<OsString>),
    Srun,
}

impl Starter {
    pub fn choose(params: &Params, is_allocated: bool) -> Result<Self> {
        let usual = match params.launcher {
            Some(RemoteLauncher::Slurm) if !is_allocated => {
                return Err(Fault::usage("the launcher is slurm, but there is no allocation: use salloc or sbatch"));
            }
            Some(RemoteLauncher::Slurm) => return Ok(Self::Srun),
            None if is_allocated && params.plm_rsh_agent.is_empty() => return Ok(Self::Srun),
            Some(RemoteLauncher::Rsh) => "rsh",
            _ => "ssh",
        };
        let split = |name, text| split_words(text).map_err(|problem| Fault::usage(format!("{name}: {problem}")));
        let words = match params.plm_rsh_agent.as_str() {
            "" => vec![usual.into()],
            path if Path::new(path).is_file() && is_executable(path.as_ref()) => vec![path.into()],
            command => split("plm_rsh_agent", command)?,
        };
        // Open MPI's "ssh : rsh" means the first that is installed.
        let choices: Vec<&[String]> = words.split(|word| word == ":").filter(|choice| !choice.is_empty()).collect();
        let installed = choices.iter().find(|choice| choices.len() > 1 && find_here(choice[0].as_ref()).is_ok());
        let chosen = installed.or(choices.first()).ok_or_else(|| Fault::usage("plm_rsh_agent names no program"))?;
        let words = chosen.iter().cloned().chain(split("plm_rsh_args", &params.plm_rsh_args)?);
        Ok(Self::Agent(words.map(OsString::from).collect()))
    }

    /// Fails unless its program is installed.
    pub fn check(&self, host: &str) -> Result<()> {
        let (name, advice) = match self {
            Self::Agent(words) => (words[0].as_os_str(), "plm_rsh_agent names the program that reaches other hosts"),
            Self::Srun => ("srun".as_ref(), "-launcher ssh does without Slurm"),
        };
        find_here(name)
            .map(drop)
            .map_err(|fault| Fault { message: format!("cannot reach {host}: {}; {advice}", fault.message), ..fault })
    }
}
