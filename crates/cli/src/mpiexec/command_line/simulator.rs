//! The flags that `tutti sim` has beside those of `mpiexec`. Most are those of SimGrid's `smpirun`.

use std::ffi::OsStr;

use super::flags::{Flag, flag, store};
use super::{Parser, Question, split_words};
use crate::fault::{Fault, Result};

const DEFAULT_TRACE: &str = "smpi_simgrid.json";

/// What the flags say, apart from parameters.
#[derive(Debug, Default)]
pub struct Simulator {
    /// The command is `tutti sim`, which simulates even without a platform.
    pub is_called: bool,
    pub cfg: Vec<String>,
    /// Keys and values for the cluster that stands in for a platform.
    pub default_cluster: Vec<String>,
    pub is_quiet: bool,
    pub seeds_to_explore: Option<u32>,
    /// Each `--seed` and `--explore`, as the numbers of words that were left before and after it.
    pub seed_flags: Vec<(usize, usize)>,
    pub warnings: Vec<String>,
    pub(super) wrapper: Vec<String>,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    flag("-platform", "FILE.xml", "The machine to simulate, in SimGrid's format", |p| p.set_to_name("sim_platform")),
    flag("--cluster", "KEY=VALUE,...", "A flat cluster instead: hosts=64,bandwidth=100Gbps,latency=1us",
        |p| p.set_to_name("sim_cluster")),
    flag("-bandwidth", "RATE", "Of each host's link, if neither is given", |p| p.describe_cluster("bandwidth")),
    flag("-latency", "TIME", "The same", |p| p.describe_cluster("latency")),
    flag("--cfg", "KEY:VALUE", "Set up the model; it may also follow the program",
        |p| p.text().map(|setting| p.options.simulator.cfg.push(setting))),
    flag("--help-cfg", "", "List the keys of --cfg", |p| store(Some(Question::Settings), &mut p.options.question)),
    flag("--seed", "NUMBER", "Pick another legal order of matches and completions",
        |p| p.about_seeds(|p| p.set_to_value("sim_seed"))),
    flag("--explore", "COUNT", "Try so many seeds, and show the first failure",
        |p| p.about_seeds(|p| store(p.count()?, &mut p.options.simulator.seeds_to_explore))),
    flag("-map", "", "The same as --display-map", |p| p.set("display_map", "true")),
    flag("-analyze", "", "Print the simulated time and the busiest links",
        |p| { p.options.simulator.cfg.push("smpi/display-timing:yes".into()); Ok(()) }),
    flag("-wrapper", "COMMAND", "Run each rank under this command, such as valgrind", Parser::read_wrapper),
    flag("-trace", "", "With one dash: --trace smpi_simgrid.json", Parser::read_bare_trace),
    flag("-trace-file", "FILE.json", "The same as --trace",
        |p| store(p.new_file()?, &mut p.options.profile.trace).and_then(|()| p.warn("the trace is JSON, not Paje"))),
    flag("-quiet -q", "", "Leave out notes, but not warnings", |p| store(true, &mut p.options.simulator.is_quiet)),
    flag("-v -git-version", "", "The same as --version", |p| store(Some(Question::Version), &mut p.options.question)),
    flag("-keep-temps -foreground", "", "Accepted, and not needed", |_| Ok(())),
    flag("-tmpdir", "DIR", "Accepted, and not needed", |p| p.value().map(drop)),
    flag("-no-privatize", "", "Ignored, with a warning",
        |p| p.ignore("each rank is a process, and has its own globals")),
    flag("-gdb -lldb -vgdb", "", "The same",
        |p| p.ignore("each rank is a process; attach to one, or use -wrapper")),
    flag("-trace-ti -trace-grouped -trace-resource", "", "The same",
        |p| p.ignore("--trace writes the calls, the hosts and the busiest links as JSON")),
    flag("-trace-comment -trace-comment-file", "TEXT", "The same",
        |p| p.value().and_then(|_| p.ignore("the trace has no comments"))),
    flag("--log", "SETTING", "The same", |p| p.text().and_then(|setting| p.ignore_log(&setting))),
    flag("-replay", "FILE", "Refused",
        |_| Err(Fault::usage("-replay: traces cannot be replayed; simulate the program itself"))),
];

impl Parser {
    /// Takes a program's argument if it is a setting of SimGrid's. `--cfg=input.ini` is the program's own.
    pub(super) fn takes_from_program(&mut self, word: &OsStr) -> bool {
        let key_has = |setting: &str, sign| setting.split_once(':').is_some_and(|(key, _)| key.contains(sign));
        match word.to_str().and_then(|word| word.split_once('=')).filter(|_| self.options.simulator.is_called) {
            Some(("--cfg", setting)) if key_has(setting, '/') => self.options.simulator.cfg.push(setting.into()),
            Some(("--log", setting)) if setting.contains(".thres") || setting.contains(".fmt:") => {
                return self.ignore_log(setting).is_ok();
            }
            _ => return false,
        }
        true
    }

    /// An empty value would mean that nothing is simulated.
    fn set_to_name(&mut self, parameter: &str) -> Result<()> {
        let name = self.parsed("a value", |text| (!text.trim().is_empty()).then(|| text.to_owned()))?;
        self.set(parameter, name)
    }

    fn describe_cluster(&mut self, key: &str) -> Result<()> {
        let value = self.text()?;
        self.options.simulator.default_cluster.push(format!("{key}={value}"));
        Ok(())
    }

    fn about_seeds(&mut self, read: fn(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.words.len() + 1;
        read(self)?;
        self.options.simulator.seed_flags.push((before, self.words.len()));
        Ok(())
    }

    fn read_wrapper(&mut self) -> Result<()> {
        let words = split_words(&self.text()?).map_err(|problem| Fault::usage(format!("-wrapper: {problem}")))?;
        store(words, &mut self.options.simulator.wrapper)
    }

    /// One dash is enough for `--trace` too, if the file's name shows that it is no program.
    fn read_bare_trace(&mut self) -> Result<()> {
        if self.attached.is_some() || self.words.front().is_some_and(|it| it.as_encoded_bytes().ends_with(b".json")) {
            return store(self.new_file()?, &mut self.options.profile.trace);
        }
        self.options.profile.trace.get_or_insert(DEFAULT_TRACE.into());
        self.warn("the trace is JSON, not Paje")
    }

    fn ignore_log(&mut self, setting: &str) -> Result<()> {
        self.flag = format!("--log={setting}");
        self.ignore("there are no log channels")
    }

    fn ignore(&mut self, reason: &str) -> Result<()> {
        self.options.simulator.warnings.push(format!("{} is ignored: {reason}", self.flag));
        Ok(())
    }

    fn warn(&mut self, text: &str) -> Result<()> {
        self.options.simulator.warnings.push(format!("{}: {text}", self.flag));
        Ok(())
    }
}
