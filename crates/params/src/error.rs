//! What can be wrong with a setting.

use std::io;
use std::path::PathBuf;

use crate::Source;

/// Each message is one line that says where the setting was made.
#[derive(Debug, thiserror::Error)]
pub enum ParamError {
    #[error("bad value {value:?} for parameter {name} ({place}): it takes {takes}")]
    BadValue { name: String, value: String, takes: String, place: Source },

    #[error("unknown parameter {name:?} ({place}): {}", advice(.suggestion))]
    UnknownName { name: String, suggestion: Option<String>, place: Source },

    #[error("{place}: expected `name = value`, found {line:?}")]
    BadLine { line: String, place: Source },

    #[error("cannot read the parameter file {}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
}

impl ParamError {
    /// Suggests the name that was most likely meant.
    pub fn unknown_name(name: &str, place: Source) -> Self {
        Self::UnknownName { name: name.into(), suggestion: crate::names::suggest(name).map(String::from), place }
    }
}

fn advice(suggestion: &Option<String>) -> String {
    match suggestion {
        Some(name) => format!("did you mean {name}?"),
        None => "`tutti info` lists the parameters".into(),
    }
}
