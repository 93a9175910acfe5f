//! The syntax of parameter files.

use std::io::{self, Read};
use std::path::Path;

const LARGEST_FILE: u64 = 16 << 20;

/// Reads a file of settings, without the byte-order mark that some editors add, and with `\n` ending each line.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not UTF-8 text"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) enum Line<'a> {
    Blank,
    Setting { name: &'a str, value: &'a str },
    Malformed,
}

pub(crate) fn parse_line(line: &str) -> Line<'_> {
    let line = line.trim();
    if line.is_empty() || line.starts_with(['#', ';']) || line.starts_with("//") {
        return Line::Blank;
    }
    // Open MPI's tuning files spell a setting as on the command line.
    let setting = match line.strip_prefix("--mca").or_else(|| line.strip_prefix("-mca")) {
        Some(rest) => rest.trim_start().split_once(char::is_whitespace),
        None => line.split_once('='),
    };
    match setting.map(|(name, rest)| (name.trim(), value(rest))) {
        Some((name, Some(value))) if !name.is_empty() => Line::Setting { name, value },
        _ => Line::Malformed,
    }
}

/// What follows the name, without quotes or a trailing comment.
fn value(rest: &str) -> Option<&str> {
    let trimmed = rest.trim();
    if let Some(quote) = trimmed.chars().next().filter(|first| ['"', '\''].contains(first)) {
        let (value, after) = trimmed[1..].split_once(quote)?;
        return matches!(parse_line(after), Line::Blank).then_some(value);
    }
    let comment = rest.match_indices('#').map(|(at, _)| at).find(|&at| rest[..at].ends_with(char::is_whitespace));
    Some(rest[..comment.unwrap_or(rest.len())].trim())
}
