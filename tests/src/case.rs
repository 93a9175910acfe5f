//! One test for each C or C++ file under `tests/cases`. Its header lines say how it runs and what must come of it:
//!
//! | Line | Meaning |
//! |---|---|
//! | `// ranks: 1 2 5` | Runs once for each count. `singleton` runs it without `mpiexec` |
//! | `// flags: --mca NAME VALUE` | For `mpiexec`. Each such line is one more run; `flags: none` is a plain one |
//! | `// env: NAME=VALUE ..` | Added to the environment |
//! | `// exit: CODE` or `nonzero` | The job's status; 0 by default |
//! | `// stdout: REGEX`, `// stderr: REGEX` | Every such line must match |
//! | `// within: SECONDS` | After this the job counts as hung; 60 by default |
//! | `// signal: NAME` | Sent to `mpiexec` after the first `ok` line |
//! | `// needs: COMMAND[:PACKAGE] ..` | Optional programs |
//! | `// area: NAME` | Becomes part of the test's name, for filtering |
//!
//! Every rank must print `ok RANKS`; one such line is enough if the job is meant to fail. A `FAIL` line fails the case.
//! `cases/check.h` has the helpers that print both.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;
use regex_lite::Regex;

use crate::job::{self, Ended};
use crate::needs::{Need, trial};
use crate::{Result, ensure, paths};

pub fn trials() -> Vec<Trial> {
    let mut sources = Vec::new();
    collect(&paths::source("tests/cases"), &mut sources).expect("tests/cases can be read");
    sources.sort();
    let as_trial = |source: PathBuf| {
        let case = Case::read(source).expect("a case can be read");
        let stem = case.source.file_stem().unwrap_or_default().to_string_lossy();
        let name = ["cases"].into_iter().chain(case.values("area")).chain([&*stem]).collect::<Vec<_>>().join("::");
        trial(name, case.words("needs").map(Need::program).collect(), move |folder| case.check(folder))
    };
    sources.into_iter().map(as_trial).collect()
}

fn collect(folder: &Path, sources: &mut Vec<PathBuf>) -> Result {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "c" || extension == "cpp") {
            sources.push(path);
        }
    }
    Ok(())
}

pub struct Case {
    source: PathBuf,
    text: String,
}

impl Case {
    pub fn read(source: PathBuf) -> Result<Self> {
        Ok(Self { text: fs::read_to_string(&source)?, source })
    }

    pub fn check(&self, folder: &Path) -> Result {
        ensure(self.words("ranks").next().is_some(), "the case has no `// ranks:` line")?;
        let program = self.compile(folder)?;
        let limit = Duration::from_secs(self.values("within").next().map_or(Ok(60), str::parse)?);
        let signal = self.values("signal").next().map(signal_number).transpose()?;
        let mut variants: Vec<_> = self.values("flags").collect();
        if variants.is_empty() {
            variants.push("none");
        }
        for (ranks, flags) in self.words("ranks").flat_map(|ranks| variants.iter().map(move |flags| (ranks, flags))) {
            let (mut command, size) = if ranks == "singleton" {
                (Command::new(&program), 1)
            } else {
                let mut mpiexec = paths::tool("mpiexec")?;
                if *flags != "none" {
                    mpiexec.args(flags.split_whitespace());
                }
                mpiexec.args(["-n", ranks]).arg(&program);
                (mpiexec, ranks.parse()?)
            };
            command.envs(self.values("env").flat_map(str::split_whitespace).filter_map(|pair| pair.split_once('=')));
            let verdict = job::run(&mut command, folder, limit, signal).and_then(|ended| self.judge(&ended, size));
            verdict.map_err(|why| format!("ranks: {ranks}, flags: {flags}: {}", why.message().unwrap_or_default()))?;
        }
        Ok(())
    }

    fn compile(&self, folder: &Path) -> Result<PathBuf> {
        let program = folder.join(self.source.file_stem().unwrap_or_default());
        let is_c = self.source.extension().is_some_and(|extension| extension == "c");
        let mut compiler = paths::tool(if is_c { "mpicc" } else { "mpicxx" })?;
        compiler.args(is_c.then_some("-Werror=implicit-function-declaration")).args(["-O1", "-g", "-pthread", "-I"]);
        compiler.arg(paths::source("tests/cases")).arg(&self.source).arg("-lm").arg("-o").arg(&program);
        job::output(&mut compiler, folder).map(|_| program)
    }

    fn judge(&self, ended: &Ended, size: usize) -> Result {
        ensure(!ended.stdout.contains("FAIL "), format_args!("a check failed: {ended}"))?;
        let wanted = self.values("exit").next().unwrap_or("0");
        let is_as_wanted = match wanted {
            "nonzero" => !ended.status.success(),
            code => ended.status.code() == Some(code.parse()?),
        };
        ensure(is_as_wanted, format_args!("wanted the status {wanted}: {ended}"))?;
        let oks = ended.stdout.lines().filter(|line| *line == format!("ok {size}")).count();
        ensure(if wanted == "0" { oks == size } else { oks > 0 }, format_args!("{oks} ranks printed `ok`: {ended}"))?;
        for (stream, text) in [("stdout", &ended.stdout), ("stderr", &ended.stderr)] {
            for pattern in self.values(stream) {
                ensure(Regex::new(pattern)?.is_match(text), format_args!("{stream} lacks {pattern}: {ended}"))?;
            }
        }
        Ok(())
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(move |line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.values(key).flat_map(|value| value.split([' ', ','])).filter(|word| !word.is_empty())
    }
}

fn signal_number(name: &str) -> Result<i32> {
    Ok(match name {
        "HUP" => libc::SIGHUP,
        "INT" => libc::SIGINT,
        "KILL" => libc::SIGKILL,
        "TERM" => libc::SIGTERM,
        "USR1" => libc::SIGUSR1,
        "USR2" => libc::SIGUSR2,
        _ => return Err(format!("unknown signal {name}").into()),
    })
}
