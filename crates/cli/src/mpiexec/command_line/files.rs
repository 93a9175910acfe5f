//! The flags that name hosts, or a file of further flags.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;

use tutti_sys::process::host_name;

use super::{Parser, positive};
use crate::fault::{Fault, Result};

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
        self.for_each_line(|_, mut line| {
            line.pop_if(|word| word == ":");
            // A line of flags alone belongs with the next line.
            let has_program = Self::has_program(&line);
            words.extend(line.into_iter().chain(has_program.then(|| ":".into())).map(OsString::from));
            Ok(())
        })?;
        words.into_iter().rev().for_each(|word| self.words.push_front(word));
        Ok(())
    }

    pub(super) fn read_host_list(&mut self) -> Result<()> {
        let list = self.text()?;
        list.split(',').try_for_each(|host| self.add_host(host, &[])).map_err(Fault::usage)
    }

    pub(super) fn read_host_file(&mut self) -> Result<()> {
        self.for_each_line(|parser, line| line.split_first().map_or(Ok(()), |(host, rest)| parser.add_host(host, rest)))
    }

    fn has_program(line: &[String]) -> bool {
        let mut words = line.iter();
        while let Some(word) = words.next() {
            let Ok(flag) = super::flags::find(word.split('=').next().unwrap_or_default()) else { return true };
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

    /// Takes Hydra's `host:slots` and Open MPI's `host slots=N`.
    fn add_host(&mut self, entry: &str, attributes: &[String]) -> std::result::Result<(), String> {
        let (host, slots) = split_slots(entry);
        check_host(host)?;
        let attributes = attributes.join(" ").to_ascii_lowercase().replace('=', " ");
        let mut from_slots = attributes.split_whitespace().skip_while(|&word| word != "slots");
        let slots = from_slots.next().map_or(slots, |_| from_slots.next().unwrap_or_default());
        let slots = positive(slots).ok_or_else(|| format!("the slots of {host} must be above 0, not {slots:?}"))?;
        self.options.slots = Some(self.options.slots.unwrap_or(0).saturating_add(slots));
        Ok(())
    }

    /// Reads the file that the flag names, and gives `each` the words of every line that has any.
    fn for_each_line(
        &mut self,
        mut each: impl FnMut(&mut Self, Vec<String>) -> std::result::Result<(), String>,
    ) -> Result<()> {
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
                .and_then(|words| if words.is_empty() { Ok(()) } else { each(self, words) })
                .map_err(|problem| Fault::usage(format!("{}:{}: {problem}", path.display(), index + 1)))?;
        }
        Ok(())
    }
}

pub fn split_slots(entry: &str) -> (&str, &str) {
    entry.rsplit_once(':').filter(|(host, _)| !host.contains(':')).unwrap_or((entry, "1"))
}

pub fn check_host(host: &str) -> std::result::Result<(), String> {
    if is_this_machine(host) {
        return Ok(());
    }
    Err(format!("host {host:?} is not this machine, and jobs run on one machine only"))
}

fn is_this_machine(host: &str) -> bool {
    let own = host_name();
    host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || ["localhost", &own, own.split('.').next().unwrap_or_default()]
            .iter()
            .any(|name| host.eq_ignore_ascii_case(name))
}

/// Splits at spaces outside quotes, up to a comment. Nothing is expanded.
fn split_words(line: &str) -> Words {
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
