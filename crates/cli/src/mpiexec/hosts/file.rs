//! Host files.

use std::path::Path;

use super::entry::{Entry, parse_line};
use super::ranges::check_count;
use crate::fault::{Fault, Result};

/// The file's hosts, of which there may be none.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let text = tutti_params::read_text(path)
        .map_err(|error| Fault::cannot(format_args!("read the host file {path:?}"), &error))?;
    let mut entries = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let found = parse_line(line).and_then(|found| check_count(entries.len() + found.len()).map(|()| found));
        entries.extend(found.map_err(|problem| Fault::usage(format!("{}:{}: {problem}", path.display(), index + 1)))?);
    }
    Ok(entries)
}
