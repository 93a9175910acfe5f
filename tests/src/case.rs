//! One test for each C, C++ or Fortran file under `tests/cases`. Its header lines, which in Fortran start with `!`, say
//! how it runs and what must come of it:
//!
//! | Line | Meaning |
//! |---|---|
//! | `// ranks: 1 2 5` | Runs once for each count. `singleton` runs it without `mpiexec` |
//! | `// flags: --mca NAME VALUE` | For `mpiexec`; `"a b"` is one word. Each such line is one more run; `flags: none` is a plain one |
//! | `// env: NAME=VALUE ..` | Added to the environment |
//! | `// exit: CODE` or `nonzero` | The job's status; 0 by default |
//! | `// stdout: REGEX`, `// stderr: REGEX` | Every such line must match |
//! | `// within: SECONDS` | After this the job counts as hung; 60 by default |
//! | `// signal: NAME` | Sent to `mpiexec` after the first `ok` line |
//! | `// needs: COMMAND[:PACKAGE] ..` | Optional programs, or shared libraries |
//! | `// library: ucc` | The ranks can load UCC, through `programs/ucc_interposer.c` |
//! | `// compile: FLAGS` | For the compiler |
//! | `// with: FILE ..` | Further sources of a Fortran case, in `tests/programs` |
//! | `// valgrind: always` or `never, WHY` | Also runs under valgrind by default, or not even when all cases do |
//! | `// simulated: RANKS ..` | Also runs in the simulator, on hosts of two ranks, with the first line of flags |
//! | `// faults: STEP; ..` | Also runs once for each step that can fail. The steps must include these |
//! | `// area: NAME` | Becomes part of the test's name, for filtering |
//!
//! A case lies in the folder of its area. The headers at the top serve several areas, and need no path.
//!
//! A case of the area `shmem` is built with `oshcc` or `oshc++`, and started with `oshrun`.
//!
//! Every rank must print `ok RANKS`; one such line is enough if the job is meant to fail. A `FAIL` line fails the case.
//! `cases/check.h` and `programs/check.f90` have the helpers that print both.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;
use regex_lite::Regex;

use crate::job::{self, Ended};
use crate::needs::{Need, trial};
use crate::valgrind::Watch;
use crate::{Result, ensure, faults, paths, ucc};

const SINGLETON: &str = "singleton";
const SIMULATED_CLUSTER: &str = "hosts=8,cores=2,bandwidth=100Gbps,latency=1us";

pub fn trials() -> Vec<Trial> {
    let mut sources = Vec::new();
    collect(&paths::source("tests/cases"), &mut sources).expect("tests/cases can be read");
    sources.sort();
    sources.into_iter().flat_map(trials_of).collect()
}

fn trials_of(source: PathBuf) -> Vec<Trial> {
    let case = Case::read(source).expect("a case can be read");
    let stem = case.source.file_stem().unwrap_or_default().to_string_lossy();
    let name = case.values("area").chain([&*stem]).collect::<Vec<_>>().join("::");
    let add = |group: &str, watch: Watch, test: fn(&Case, &Path, Watch) -> Result| {
        let programs = case.words("needs").chain(case.is_fortran().then_some("gfortran"));
        let optional = watch.need().into_iter().chain(case.has_ucc().then(ucc::need));
        let (case, needs) = (case.clone(), programs.map(Need::program).chain(optional).collect());
        trial(format!("{group}::{name}"), needs, move |folder| test(&case, folder, watch))
    };
    let (watch, wish) = (Watch::from_environment(), case.words("valgrind").next());
    let is_left_out = watch == Watch::Valgrind && wish == Some("never");
    let mut trials = vec![add("cases", watch, Case::check_with).with_ignored_flag(is_left_out)];
    if watch == Watch::Nothing && wish == Some("always") {
        trials.push(add("valgrind", Watch::Valgrind, Case::check_with));
    }
    if case.values("simulated").next().is_some() {
        trials.push(add("simulated", Watch::Nothing, Case::check_simulated));
    }
    if case.values("faults").next().is_some() {
        trials.push(add("faults", Watch::Nothing, faults::walk));
    }
    trials
}

fn collect(folder: &Path, sources: &mut Vec<PathBuf>) -> Result {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, sources)?;
        } else if path.extension().is_some_and(|extension| ["c", "cpp", "f", "f90"].iter().any(|it| extension == *it)) {
            sources.push(path);
        }
    }
    Ok(())
}

#[derive(Clone)]
pub struct Case {
    source: PathBuf,
    text: String,
}

impl Case {
    pub fn read(source: PathBuf) -> Result<Self> {
        Ok(Self { text: fs::read_to_string(&source)?, source })
    }

    pub fn check(&self, folder: &Path) -> Result {
        self.check_with(folder, Watch::from_environment())
    }

    fn check_with(&self, folder: &Path, watch: Watch) -> Result {
        self.for_each_run(folder, watch, |run| self.judge(&run.start(&[])?, run.size))
    }

    fn check_simulated(&self, folder: &Path, watch: Watch) -> Result {
        let (program, flags) = (self.compile(folder)?, self.values("flags").next().unwrap_or("none"));
        self.words("simulated").try_for_each(|ranks| {
            let run = Run { case: self, program: &program, folder, watch, ranks, flags, size: ranks.parse()? };
            self.judge(&run.start(&[("TUTTI_SIM_CLUSTER", SIMULATED_CLUSTER.into())])?, run.size)
        })
    }

    /// Compiles the case, and calls `test` for each count of ranks with each line of flags.
    pub fn for_each_run(&self, folder: &Path, watch: Watch, test: impl Fn(&Run<'_>) -> Result) -> Result {
        ensure(self.words("ranks").next().is_some(), "the case has no `// ranks:` line")?;
        let program = self.compile(folder)?;
        if self.has_ucc() {
            ucc::interpose(folder)?;
        }
        let mut variants: Vec<_> = self.values("flags").collect();
        if variants.is_empty() {
            variants.push("none");
        }
        for (ranks, flags) in self.words("ranks").flat_map(|ranks| variants.iter().map(move |flags| (ranks, flags))) {
            let size = if ranks == SINGLETON { 1 } else { ranks.parse()? };
            test(&Run { case: self, program: &program, folder, watch, ranks, flags, size })
                .map_err(|why| format!("ranks: {ranks}, flags: {flags}: {}", why.message().unwrap_or_default()))?;
        }
        Ok(())
    }

    fn has_ucc(&self) -> bool {
        self.words("library").any(|name| name == "ucc")
    }

    fn is_shmem(&self) -> bool {
        self.values("area").any(|area| area == "shmem")
    }

    fn is_fortran(&self) -> bool {
        self.source.extension().is_some_and(|extension| extension == "f" || extension == "f90")
    }

    fn compile(&self, folder: &Path) -> Result<PathBuf> {
        let program = folder.join(self.source.file_stem().unwrap_or_default());
        if self.is_fortran() {
            let others = ["check.f90"].into_iter().chain(self.words("with"));
            let mut compiler = paths::tool("mpifort")?;
            compiler.args(["-O2", "-g"]).args(self.values("compile").flat_map(str::split_whitespace));
            compiler.args(others.map(|name| paths::source("tests/programs").join(name))).arg(&self.source);
            return job::output(compiler.arg("-o").arg(&program), folder).map(|_| program);
        }
        let is_c = self.source.extension().is_some_and(|extension| extension == "c");
        let [for_c, for_cpp] = if self.is_shmem() { ["oshcc", "oshc++"] } else { ["mpicc", "mpicxx"] };
        let mut compiler = paths::tool(if is_c { for_c } else { for_cpp })?;
        compiler.args(is_c.then_some("-Werror=implicit-function-declaration")).args(["-O1", "-g", "-pthread", "-I"]);
        compiler.arg(paths::source("tests/cases")).args(self.values("compile").flat_map(str::split_whitespace));
        compiler.arg(&self.source).arg("-lm").arg("-o").arg(&program);
        job::output(&mut compiler, folder).map(|_| program)
    }

    pub fn judge(&self, ended: &Ended, size: usize) -> Result {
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

    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        let comment = if self.is_fortran() { "! " } else { "// " };
        self.text.lines().filter_map(move |line| line.strip_prefix(comment)?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.values(key).flat_map(|value| value.split([' ', ','])).filter(|word| !word.is_empty())
    }
}

/// One way to run a compiled case.
pub struct Run<'a> {
    pub size: usize,
    case: &'a Case,
    program: &'a Path,
    folder: &'a Path,
    watch: Watch,
    ranks: &'a str,
    flags: &'a str,
}

impl Run<'_> {
    /// Runs the job to its end, with `environment` added to the case's own.
    pub fn start(&self, environment: &[(&str, String)]) -> Result<Ended> {
        let Self { case, watch, folder, .. } = *self;
        let limit = Duration::from_secs(case.values("within").next().map_or(Ok(60), str::parse)?);
        let signal = case.values("signal").next().map(signal_number).transpose()?;
        let words = watch.command_line(self.program, folder);
        let mut command = if self.ranks == SINGLETON {
            Command::new(&words[0])
        } else {
            let mut mpiexec = paths::tool(if case.is_shmem() { "oshrun" } else { "mpiexec" })?;
            if self.flags != "none" {
                mpiexec.args(arguments(self.flags));
            }
            if case.has_ucc() {
                mpiexec.env("UCX_NET_DEVICES", "lo").arg("-x").arg(format!("LD_LIBRARY_PATH={}", folder.display()));
            }
            mpiexec.args(["-n", self.ranks]).arg(&words[0]);
            mpiexec
        };
        command.args(&words[1..]).envs(environment.iter().cloned());
        command.envs(case.values("env").flat_map(str::split_whitespace).filter_map(|pair| pair.split_once('=')));
        let ended = job::run(&mut command, folder, limit * watch.slowdown(), signal);
        watch.check_reports(folder).and(ended)
    }
}

/// Splits at spaces, except within double quotes.
fn arguments(line: &str) -> impl Iterator<Item = &str> {
    let pieces = line.split('"').zip([false, true].into_iter().cycle());
    pieces.flat_map(|(piece, is_quoted)| piece.split(move |sign| sign == ' ' && !is_quoted)).filter(|it| !it.is_empty())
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
