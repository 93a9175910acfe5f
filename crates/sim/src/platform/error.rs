use std::fmt;
use std::path::{Path, PathBuf};

/// A mistake in a platform: where it is, its cause, and a way out if one is known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    file: Option<PathBuf>,
    line: Option<usize>,
    cause: String,
    advice: Option<String>,
}

impl Error {
    pub(super) fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice.get_or_insert_with(|| advice.into());
        self
    }

    /// Suggests the known word that `word` may be a misspelling of.
    pub(super) fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        if word.len() > super::limits::NAME_BYTES {
            return self;
        }
        let (word, slips) = (word.to_lowercase(), if word.len() < 6 { 1 } else { 2 });
        let near = known.into_iter().filter(|known| known.len().abs_diff(word.len()) <= slips);
        let distances = near.map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
        match distances.filter(|&(distance, _)| distance <= slips).min_by_key(|pair| pair.0) {
            Some((_, meant)) => self.advise(format!("Did you mean \"{meant}\"?")),
            None => self,
        }
    }

    pub(super) fn about(mut self, subject: &str) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
    }

    /// The innermost place wins, so that a mistake in a profile keeps its own file and line.
    pub(super) fn at_line(mut self, line: impl FnOnce() -> usize) -> Self {
        if self.file.is_none() {
            self.line.get_or_insert_with(line);
        }
        self
    }

    /// For an error in text that starts on line `first` of its file.
    pub(super) fn below_line(mut self, first: usize) -> Self {
        self.line = self.line.map(|line| line + first - 1);
        self
    }

    pub(super) fn in_file(mut self, file: &Path) -> Self {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self { file: None, line: None, cause, advice: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, _) => {}
        }
        f.write_str(&self.cause)?;
        self.advice.iter().try_for_each(|advice| write!(f, "\n  {advice}"))
    }
}

impl std::error::Error for Error {}

macro_rules! mistake {
    ($($words:tt)*) => { $crate::platform::Error::from(format!($($words)*)) };
}
pub(super) use mistake;

/// The value of `word` in a table of keywords, whatever its letter case.
pub(super) fn keyword<T: Copy>(what: &str, word: &str, table: &[(&str, T)]) -> Result<T, Error> {
    let found = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| unknown(what, word, table.iter().map(|row| row.0)))
}

pub(super) fn unknown<'a>(what: &str, word: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let known: Vec<_> = known.collect();
    let error = mistake!("unknown {what} \"{word}\"").suggest(word, known.iter().copied());
    match known.is_empty() {
        true => error.advise("None is allowed here."),
        false => error.advise(format!("Use one of: {}.", known.join(", "))),
    }
}
