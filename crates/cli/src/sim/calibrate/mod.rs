//! `tutti sim calibrate`: measures this machine or a cluster, and writes its platform file.
//! The ranks that measure are the `tutti` command itself, so no compiler is needed.

mod file;
mod fit;
mod job;
mod rank;
mod survey;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::fault::{Fault, Result, answer, say};
use crate::mpiexec::command_line;
use crate::usage::{Entry, Usage};

/// Makes the command one of the ranks.
const AS_RANK: &str = "--as-rank";

/// The flags that go on to `mpiexec`, by how many values they take.
const PASSED: [&str; 3] = [
    "nolocal allow-run-as-root",
    "host hosts H hostfile machinefile machine f default-hostfile launcher bootstrap launcher-exec bootstrap-exec \
     param-file tune x timeout",
    "mca genv",
];

struct Request {
    /// `None` for standard output.
    output: Option<PathBuf>,
    replaces: bool,
    launch_flags: Vec<OsString>,
}

pub fn run(name: &str, words: &[OsString]) -> Result<u8> {
    if words == [AS_RANK] {
        return rank::run();
    }
    let Some(request) = parse(words)? else { return answer(usage("tutti sim").help()) };
    if let Some(path) = &request.output {
        check_output(path, request.replaces)?;
    }
    let across = job::measure("between hosts", &request.launch_flags, &["--pernode", "--bind-to", "none"])?;
    let within = job::measure("within a host", &request.launch_flags, &["-n", "2", "-ppn", "2", "--oversubscribe"])?;
    let machine = fit::Machine::new(across, within, &tutti_sys::process::host_name(), rank::speed)?;
    if machine.is_noisy {
        say(name, "warning: the timings varied widely; calibrate again when the hosts are idle");
    }
    let text = file::write(&machine);
    let Some(path) = &request.output else { return answer(text) };
    let file = if request.replaces { File::create(path) } else { File::create_new(path) };
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| unwritable(path, &error))?;
    answer(format!(
        "{}Wrote {path:?}. Predict with: tutti sim -platform {path:?} -np COUNT PROGRAM\n",
        file::summary(&machine)
    ))
}

/// `simulator` is the command that `calibrate` follows.
pub fn usage(simulator: &str) -> Usage {
    let own = [
        Entry::new("-o --output", "FILE", "The file to write (platform.xml); - for standard output"),
        Entry::new("--force", "", "Replace the file if it exists"),
    ];
    let passed = command_line::usage("mpiexec", false).entries.into_iter().filter_map(|mut entry| {
        entry.names.retain(|name| value_count(name.trim_start_matches('-')).is_some());
        (!entry.names.is_empty()).then(|| Entry { help: "As for mpiexec".into(), ..entry })
    });
    Usage {
        command: format!("{simulator} calibrate"),
        arguments: "[-o FILE] [--force] [HOST FLAGS]".into(),
        purpose: "Measure this machine or a cluster, and write its platform file".into(),
        details:
            "The file is for `tutti sim -platform FILE`.\nGiven hosts, or in a Slurm allocation, it measures that \
                  cluster. It takes a few seconds, during which the hosts\nshould be otherwise idle."
                .into(),
        entries: own.into_iter().chain(passed).collect(),
        ..Usage::default()
    }
}

/// `None` if the flag does not go on to `mpiexec`.
fn value_count(flag: &str) -> Option<usize> {
    PASSED.iter().position(|names| names.split(' ').any(|name| name == flag))
}

/// `None` asks for help.
fn parse(words: &[OsString]) -> Result<Option<Request>> {
    let mut request = Request { output: Some("platform.xml".into()), replaces: false, launch_flags: Vec::new() };
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let Some(flag) = text.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else {
            return Err(Fault::usage(format!("calibrate runs no program; to name the file, write -o {word:?}")));
        };
        let (flag, attached) = flag.split_once('=').map_or((flag, None), |(flag, value)| (flag, Some(value)));
        let mut attached = attached.map(OsString::from);
        let mut value = || {
            attached
                .take()
                .or_else(|| words.next().cloned())
                .ok_or_else(|| Fault::usage(format!("{text} needs a value")))
        };
        match flag {
            "h" | "help" => return Ok(None),
            "force" => request.replaces = true,
            "o" | "output" => request.output = Some(value()?).filter(|path| path != "-").map(PathBuf::from),
            _ => {
                let count = value_count(flag).ok_or_else(|| unknown_flag(&text, flag))?;
                request.launch_flags.push(format!("-{flag}").into());
                for _ in 0..count {
                    request.launch_flags.push(value()?);
                }
            }
        }
        if attached.is_some() {
            return Err(Fault::usage(format!("--{flag} takes no value")));
        }
    }
    Ok(Some(request))
}

fn unknown_flag(word: &str, flag: &str) -> Fault {
    let known = PASSED.iter().flat_map(|names| names.split(' ')).chain(["output", "force"]);
    let advice = match tutti_params::closest(flag, known.filter(|name| name.len() > 1)) {
        Some(meant) => format!("did you mean --{meant}?"),
        None => "`tutti sim calibrate --help` lists its flags".into(),
    };
    Fault::usage(format!("calibrate does not take {word}; {advice}"))
}

/// Finds the usual obstacles before the measuring, and not after it.
fn check_output(path: &Path, replaces: bool) -> Result<()> {
    if path.is_dir() {
        return Err(unwritable(path, &io::ErrorKind::IsADirectory.into()));
    }
    if !replaces && path.symlink_metadata().is_ok() {
        return Err(Fault::usage(format!("{path:?} exists; replace it with --force, or name another with -o FILE")));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    folder.map_or(Ok(()), |folder| folder.metadata().map(drop)).map_err(|error| unwritable(path, &error))
}

fn unwritable(path: &Path, error: &io::Error) -> Fault {
    Fault::cannot(format_args!("write {path:?}"), error)
}
