//! The arguments and info keys of a spawn.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use tutti_boot::spawn::Command;
use tutti_params::kind::Kind;
use tutti_params::{InitialErrhandler, MCA_PREFIX};

use super::quoted;
use crate::error::{Class, Error, Result};
use crate::info::Info;

/// One of the programs of a spawn, as the root asks for it.
pub struct Wish {
    pub program: Vec<u8>,
    pub arguments: Vec<Vec<u8>>,
    pub most_ranks: i32,
    pub hints: Info,
}

impl Wish {
    /// `index` is its place among the programs.
    pub(super) fn command(&self, index: usize) -> Result<Command> {
        let most = u32::try_from(self.most_ranks).map_err(|_| {
            Error::new(Class::Arg, format!("The argument maxprocs is {}; it must not be negative.", self.most_ranks))
        })?;
        let path = |key: &[u8]| self.hints.get_bytes(key).map(|value| OsStr::from_bytes(value).to_owned());
        let mut variables = self.parse("env", "one NAME=VALUE a line", variables)?.unwrap_or_default();
        variables.extend(self.parse("mpi_initial_errhandler", &InitialErrhandler::takes(), errhandler_variable)?);
        Ok(Command {
            program: OsString::from_vec(self.program.clone()),
            arguments: self.arguments.iter().cloned().map(OsString::from_vec).collect(),
            ranks: self.parse("soft", "counts such as 1:8:2,16", |value| largest_allowed(value, most))?.unwrap_or(most),
            app_number: self.parse("appnum", "a number from 0 up", app_number)?.unwrap_or(index as u32),
            directory: path(b"wdir"),
            search_path: path(b"path"),
            hosts: self.parse("host", "names of hosts", hosts)?.unwrap_or_default(),
            variables,
        })
    }

    fn parse<T>(&self, key: &str, wanted: &str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.hints.get_bytes(key.as_bytes()) else { return Ok(None) };
        parse(value).map(Some).ok_or_else(|| {
            Error::new(Class::InfoValue, format!("The info key {key} is {}. It takes {wanted}.", quoted(value)))
        })
    }
}

fn app_number(value: &[u8]) -> Option<u32> {
    str::from_utf8(value).ok()?.trim().parse::<i32>().ok()?.try_into().ok()
}

fn errhandler_variable(value: &[u8]) -> Option<OsString> {
    let handler = InitialErrhandler::parse(str::from_utf8(value).ok()?.trim())?;
    Some(format!("{MCA_PREFIX}initial_errhandler={}", InitialErrhandler::show(&handler)).into())
}

fn hosts(value: &[u8]) -> Option<Vec<String>> {
    Some(
        str::from_utf8(value).ok()?.split(',').map(str::trim).filter(|host| !host.is_empty()).map(Into::into).collect(),
    )
}

fn variables(value: &[u8]) -> Option<Vec<OsString>> {
    let lines = value.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let is_assignment = |line: &[u8]| line.iter().position(|&byte| byte == b'=').is_some_and(|place| place > 0);
    let lines = lines.map(<[u8]>::trim_ascii_start).filter(|line| !line.is_empty());
    lines.map(|line| is_assignment(line).then(|| OsStr::from_bytes(line).into())).collect()
}

/// The largest count up to `most` in a list of `FIRST[:LAST[:STEP]]`, or 0 if there is none.
fn largest_allowed(value: &[u8], most: u32) -> Option<u32> {
    let mut largest = 0;
    for triplet in str::from_utf8(value).ok()?.split(',') {
        let numbers = triplet.split(':').map(|number| number.trim().parse::<i32>().ok().map(i64::from));
        let (first, last, step) = match numbers.collect::<Option<Vec<_>>>()?[..] {
            [only] => (only, only, 1),
            [first, last] => (first, last, 1),
            [first, last, step] if step != 0 => (first, last, step),
            _ => return None,
        };
        let (low, high) = if step > 0 { (first, last) } else { (last, first) };
        let top = high.min(most.into());
        let candidate = top - (top - first).rem_euclid(step.abs());
        if candidate >= low {
            largest = largest.max(candidate);
        }
    }
    Some(largest as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn soft_gives_the_largest_count_that_is_allowed() {
        for (value, most, wanted) in [
            ("2:10:2,7", 9, Some(8)),
            ("2:10:2, 7", 7, Some(7)),
            ("10:1:-3", 6, Some(4)),
            ("0:100", 5, Some(5)),
            ("-3,6:9", 5, Some(0)),
            ("1:2:0", 5, None),
            ("many", 5, None),
        ] {
            assert_eq!(largest_allowed(value.as_bytes(), most), wanted, "{value}");
        }
    }

    #[test]
    fn env_takes_lines_of_any_ending() {
        assert_eq!(variables(b"A=1 \r\n\n B==\n"), Some(vec!["A=1 ".into(), "B==".into()]));
        assert_eq!(variables(b"=1"), None);
    }
}
