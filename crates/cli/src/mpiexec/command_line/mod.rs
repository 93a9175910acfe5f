//! Reads the command lines of both Open MPI's and Hydra's `mpiexec`.

mod files;
mod flags;
mod simulator;

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub use files::split_words;
pub use flags::usage;

use super::hosts::Named;
use crate::fault::{Fault, Result};

#[derive(Debug, Default)]
pub struct Options {
    pub question: Option<Question>,
    pub apps: Vec<App>,
    /// For all programs. A program's own settings override these.
    pub shared: Settings,
    /// Parameters, from `--mca` and from the flags that stand for one.
    pub mca: Vec<(String, String)>,
    pub ranks_per_node: Option<u32>,
    /// Whether ranks may outnumber slots, if a flag says.
    pub oversubscribes: Option<bool>,
    pub avoids_this_machine: bool,
    /// Whether `--rank-by` has ranks numbered across the hosts, or host by host.
    pub numbers_cyclically: Option<bool>,
    pub cores_per_rank: Option<u32>,
    pub cpu_set: Option<Vec<u32>>,
    pub input: Input,
    pub line_prefix: Option<String>,
    pub merges_errors: bool,
    pub profile: crate::profile::Wanted,
    pub simulator: simulator::Simulator,
}

#[derive(Debug)]
pub enum Question {
    Help,
    Version,
    /// The keys of the simulator's `--cfg`.
    Settings,
}

/// Who reads standard input.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Input {
    #[default]
    FirstRank,
    Rank(u32),
    Nobody,
}

/// One of the programs that colons separate.
#[derive(Debug, Default)]
pub struct App {
    pub ranks: Option<u32>,
    /// The program and its arguments. Never empty.
    pub command: Vec<OsString>,
    pub settings: Settings,
    pub hosts: Named,
}

#[derive(Debug, Default)]
pub struct Settings {
    /// A variable without a value keeps the one that it has in `mpiexec`.
    pub variables: Vec<(OsString, Option<OsString>)>,
    /// Whether variables that are not listed are inherited.
    pub inherits: Option<bool>,
    pub directory: Option<PathBuf>,
    pub search_path: Option<OsString>,
}

pub fn parse(words: &[OsString], is_simulator: bool) -> Result<Options> {
    let mut parser = Parser { words: words.iter().cloned().collect(), ..Parser::default() };
    parser.options.simulator.is_called = is_simulator;
    while let Some(word) = parser.words.pop_front() {
        match word.as_bytes() {
            b":" => return Err(Fault::usage("a program must come before \":\"")),
            b"--" => parser.read_command(true)?,
            [b'-', _, ..] => parser.read_flag(&word)?,
            _ => {
                parser.words.push_front(word);
                parser.read_command(false)?;
            }
        }
        if parser.options.question.is_some() {
            return Ok(parser.options);
        }
    }
    if parser.options.apps.is_empty() || parser.has_loose_flags {
        let start = if is_simulator { "tutti sim -np 4 -platform cluster.xml" } else { "mpiexec -n 4" };
        return Err(Fault::usage(format!("no program to run; the usual form is `{start} ./program` (see --help)")));
    }
    let Options { apps, simulator, .. } = &mut parser.options;
    apps.iter_mut().for_each(|app| _ = app.command.splice(..0, simulator.wrapper.iter().map(OsString::from)));
    Ok(parser.options)
}

#[derive(Default)]
struct Parser {
    words: VecDeque<OsString>,
    options: Options,
    /// The program whose flags are being read.
    app: App,
    has_loose_flags: bool,
    /// The flag being read, as the user spelt it.
    flag: String,
    /// What followed `=` in the flag's own word.
    attached: Option<OsString>,
    config_files_read: usize,
}

impl Parser {
    /// After `--`, the program `keeps_all` of its arguments.
    fn read_command(&mut self, keeps_all: bool) -> Result<()> {
        while let Some(word) = self.words.pop_front().filter(|word| word != ":") {
            if keeps_all || !self.takes_from_program(&word) {
                self.app.command.push(word);
            }
        }
        if self.app.command.is_empty() {
            return Err(Fault::usage("a program must follow \"--\""));
        }
        self.options.apps.push(std::mem::take(&mut self.app));
        self.has_loose_flags = false;
        Ok(())
    }

    fn read_flag(&mut self, word: &OsStr) -> Result<()> {
        let (spelling, attached) = split_assignment(word);
        self.flag = spelling.to_string_lossy().into_owned();
        self.attached = attached;
        self.has_loose_flags = true;
        if let Some(count) = ["-np", "-n"].iter().find_map(|flag| self.flag.strip_prefix(flag)?.parse::<u32>().ok()) {
            (self.flag, self.attached) = ("-n".into(), Some(count.to_string().into()));
        }
        (self.find(&self.flag)?.apply)(self)?;
        match self.attached.take() {
            Some(value) => Err(Fault::usage(format!("{} takes no value, but was given {value:?}", self.flag))),
            None => Ok(()),
        }
    }

    fn find(&self, spelling: &str) -> Result<&'static flags::Flag> {
        flags::find(spelling, self.options.simulator.is_called)
    }

    fn value(&mut self) -> Result<OsString> {
        self.attached.take().or_else(|| self.words.pop_front()).ok_or_else(|| {
            let wanted = self.find(&self.flag).map_or("", |flag| flag.values);
            Fault::usage(format!("{} lacks a value: it takes {wanted}", self.flag))
        })
    }

    fn text(&mut self) -> Result<String> {
        Ok(self.value()?.to_string_lossy().into_owned())
    }

    /// The next value as `read` makes it. `takes` describes the values that it accepts.
    fn parsed<T>(&mut self, takes: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.text()?;
        read(&text).ok_or_else(|| Fault::usage(format!("{} takes {takes}, not {text:?}", self.flag)))
    }

    /// The name of a file to write. One that looks like a flag more likely means that the name was left out.
    fn new_file(&mut self) -> Result<Option<PathBuf>> {
        let name = self.value()?;
        if matches!(name.as_bytes(), [] | [b'-', ..]) {
            return Err(Fault::usage(format!("{} takes the name of a file to write, not {name:?}", self.flag)));
        }
        Ok(Some(name.into()))
    }

    fn count(&mut self) -> Result<Option<u32>> {
        self.parsed("a whole number above 0", positive).map(Some)
    }

    fn set(&mut self, parameter: &str, value: impl Into<String>) -> Result<()> {
        self.options.mca.push((parameter.into(), value.into()));
        Ok(())
    }

    fn set_to_value(&mut self, parameter: &str) -> Result<()> {
        let value = self.text()?;
        self.set(parameter, value)
    }

    fn read_displays(&mut self) -> Result<()> {
        for topic in self.text()?.split(',') {
            match topic.to_ascii_lowercase().as_str() {
                "map" | "allocation" => self.set("display_map", "true")?,
                "bind" | "bindings" => self.set("report_bindings", "true")?,
                _ => return Err(Fault::usage(format!("{} takes map or bind, not {topic:?}", self.flag))),
            }
        }
        Ok(())
    }

    fn settings(&mut self, is_shared: bool) -> &mut Settings {
        if is_shared { &mut self.options.shared } else { &mut self.app.settings }
    }

    /// Reads `NAME=VALUE`, or else `NAME VALUE` if `needs_value`, or else `NAME`.
    fn read_variable(&mut self, is_shared: bool, needs_value: bool) -> Result<()> {
        let (name, mut value) = split_assignment(&self.value()?);
        if name.is_empty() {
            return Err(Fault::usage(format!("{} needs the name of a variable", self.flag)));
        }
        if value.is_none() && needs_value {
            value = Some(self.value()?);
        }
        self.settings(is_shared).variables.push((name, value));
        Ok(())
    }

    fn read_variable_list(&mut self, is_shared: bool) -> Result<()> {
        let names = self.text()?;
        self.settings(is_shared).variables.extend(names.split(',').map(|name| (name.into(), None)));
        self.inherit(is_shared, false)
    }

    fn inherit(&mut self, is_shared: bool, inherits: bool) -> Result<()> {
        self.settings(is_shared).inherits = Some(inherits);
        Ok(())
    }
}

fn positive(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&count| count > 0)
}

fn split_assignment(word: &OsStr) -> (OsString, Option<OsString>) {
    let mut halves = word.as_bytes().splitn(2, |&byte| byte == b'=').map(|half| OsStr::from_bytes(half).to_owned());
    (halves.next().unwrap_or_default(), halves.next())
}
