//! The flags that name hosts, or a file of further flags.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Parser;
use crate::fault::{Fault, Result};
use crate::mpiexec::hosts;

const MOST_CONFIG_FILES: usize = 64;

/// A line's words, or what is wrong with the line.
type Words = std::result::Result<Vec<String>, String>;

impl Parser {
    /// Puts the file's lines in place of the flag, as if colons separated them.
    pub(super) fn read_config_file(&mut self) -> Result<()> {
        self.config_files_read += 1;
        if self.config_files_read > MOST_CONFIG_FILES {
            return Err(Fault::usage(format!("more than {MOST_CONFIG_FILES} config files: does one name itself?")));
        }
        let mut words = Vec::<OsString>::new();
        let is_simulator = self.options.simulator.is_called;
        self.for_each_line(|mut line| {
            line.pop_if(|word| word == ":");
            // A line of flags alone belongs with the next line.
            let has_program = Self::has_program(&line, is_simulator);
            words.extend(line.into_iter().chain(has_program.then(|| ":".into())).map(OsString::from));
        })?;
        words.into_iter().rev().for_each(|word| self.words.push_front(word));
        Ok(())
    }

    pub(super) fn read_host_list(&mut self) -> Result<()> {
        let list = self.text()?;
        let entries = hosts::parse_list(&list).map_err(|problem| Fault::usage(format!("{}: {problem}", self.flag)))?;
        self.app.hosts.listed.extend(entries);
        Ok(())
    }

    pub(super) fn read_host_file(&mut self) -> Result<()> {
        let path = PathBuf::from(self.value()?);
        let entries = hosts::read_file(&path)?;
        if entries.is_empty() {
            return Err(Fault::usage(format!("the host file {path:?} names no host")));
        }
        self.app.hosts.filed.extend(entries);
        Ok(())
    }

    fn has_program(line: &[String], is_simulator: bool) -> bool {
        let mut words = line.iter();
        while let Some(word) = words.next() {
            let Ok(flag) = super::flags::find(word.split('=').next().unwrap_or_default(), is_simulator) else {
                return true;
            };
            if !word.starts_with('-') {
                return true;
            }
            let mut values = flag.values.split_whitespace().count().saturating_sub(word.contains('=').into());
            while values > 0 {
                // NAME=VALUE is both values of -env.
                values = if words.next().is_some_and(|value| value.contains('=')) { 0 } else { values - 1 };
            }
        }
        false
    }

    /// Reads the file that the flag names, and gives `each` the words of every line that has any.
    fn for_each_line(&mut self, mut each: impl FnMut(Vec<String>)) -> Result<()> {
        let path = PathBuf::from(self.value()?);
        let text =
            tutti_params::read_text(&path).map_err(|error| Fault::cannot(format_args!("read {path:?}"), &error))?;
        let mut joined = String::new();
        for (index, line) in text.lines().chain([""]).enumerate() {
            if let Some(start) = line.trim_end().strip_suffix('\\').filter(|start| !start.trim_start().starts_with('#'))
            {
                joined += start;
                continue;
            }
            split_words(&(std::mem::take(&mut joined) + line))
                .map(|words| {
                    if !words.is_empty() {
                        each(words)
                    }
                })
                .map_err(|problem| Fault::usage(format!("{}:{}: {problem}", path.display(), index + 1)))?;
        }
        Ok(())
    }
}

/// Splits at spaces outside quotes, up to a comment. Nothing is expanded.
pub fn split_words(line: &str) -> Words {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in line.chars() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (None, '#') if word.is_none() => break,
            (None, _) if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(format!("the quote {open} is never closed")))
}
