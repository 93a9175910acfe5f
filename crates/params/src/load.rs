//! Applies the sources of settings, weakest first.

use std::ffi::OsString;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::file::{self, Line};
use crate::{DECLARATIONS, Declaration, ParamError, Params, names};

/// `mpiexec` hands each `--mca NAME VALUE` to the ranks as a variable with this prefix.
pub const MCA_PREFIX: &str = "TUTTI_MCA_";
const OWN_PREFIX: &str = "TUTTI_";
/// What `mpiexec` tells every rank. Looking for slips in these names would be much of a rank's start.
const LAUNCHERS_VARIABLES: [&str; 4] =
    ["TUTTI_LAUNCHER_RANK", "TUTTI_LAUNCHER_SOCKET", "TUTTI_LAUNCHER_SIMULATES", "TUTTI_SIM_MEMORY"];
const OPEN_MPI_PREFIX: &str = "OMPI_MCA_";

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    Tuning(PathBuf),
    File { path: PathBuf, line: usize },
    Environment(String),
    CommandLine,
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => out.write_str("default"),
            Self::Tuning(path) => write!(out, "tuning file {}", path.display()),
            Self::File { path, line } => write!(out, "file {}:{line}", path.display()),
            Self::Environment(variable) => write!(out, "environment {variable}"),
            Self::CommandLine => out.write_str("command line"),
        }
    }
}

/// All that parameters are read from.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Names and values, of which a later one overrides an earlier one.
    pub command_line: Vec<(String, String)>,
    pub environment: Vec<(String, String)>,
    /// Files that are read if they exist, weakest first.
    pub standard_files: Vec<PathBuf>,
}

impl Inputs {
    pub fn of_this_process() -> Self {
        Self::from_environment(std::env::vars_os())
    }

    pub fn from_environment(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let (mut environment, mut home, mut config) = (Vec::new(), None, None);
        for (name, value) in variables.into_iter().filter(|(_, value)| !value.is_empty()) {
            match name.to_str() {
                Some("HOME") => home = Some(value),
                Some("XDG_CONFIG_HOME") => config = Some(value),
                Some(name) if LAUNCHERS_VARIABLES.contains(&name) => {}
                Some(name) if name.starts_with(OWN_PREFIX) || name.starts_with(OPEN_MPI_PREFIX) => {
                    environment.push((name.to_owned(), value.to_string_lossy().into_owned()));
                }
                _ => {}
            }
        }
        let files = [
            Some(PathBuf::from("/etc/tutti/params.conf")),
            home.as_ref().map(|home| Path::new(home).join(".openmpi/mca-params.conf")),
            config_folder(config, home).map(|folder| folder.join("params.conf")),
        ];
        Self { command_line: Vec::new(), environment, standard_files: files.into_iter().flatten().collect() }
    }
}

/// The folder of a user's files for Tutti, from `XDG_CONFIG_HOME` and `HOME`.
pub fn config_folder(config: Option<OsString>, home: Option<OsString>) -> Option<PathBuf> {
    let [config, home] = [config, home].map(|value| value.filter(|value| !value.is_empty()).map(PathBuf::from));
    Some(config.or_else(|| Some(home?.join(".config")))?.join("tutti"))
}

/// The parameters, with the source of each value.
#[derive(Debug)]
pub struct Loaded {
    pub params: Params,
    /// Names that were accepted because they may be Open MPI's, but that look like slips.
    pub doubts: Vec<ParamError>,
    /// The files that were read, weakest first.
    pub files: Vec<PathBuf>,
    pub(crate) sources: Vec<Source>,
}

impl Loaded {
    pub fn read(inputs: &Inputs) -> Result<Self, ParamError> {
        let mut loaded = Self::defaults();
        for path in &inputs.standard_files {
            match loaded.apply_file(path) {
                Err(ParamError::Unreadable { cause, .. })
                    if matches!(
                        cause.kind(),
                        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
                    ) => {}
                other => other?,
            }
        }
        // The stronger sources may name further files, which rank below them.
        let mut strongest = loaded.fork();
        strongest.apply_variables_and_flags(inputs)?;
        if strongest.params.param_file.is_empty() {
            loaded.doubts.append(&mut strongest.doubts);
            return Ok(Self { doubts: loaded.doubts, ..strongest });
        }
        for path in strongest.params.param_file.split(',').filter(|path| !path.is_empty()) {
            loaded.apply_file(Path::new(path))?;
        }
        loaded.apply_variables_and_flags(inputs)?;
        Ok(loaded)
    }

    /// Every parameter, with the source of its value.
    pub fn entries(&self) -> impl Iterator<Item = (&'static Declaration, &Source)> {
        DECLARATIONS.iter().zip(&self.sources)
    }

    fn defaults() -> Self {
        let sources = vec![Source::Default; DECLARATIONS.len()];
        Self { params: Params::default(), doubts: Vec::new(), files: Vec::new(), sources }
    }

    fn fork(&self) -> Self {
        Self {
            params: self.params.clone(),
            doubts: Vec::new(),
            files: self.files.clone(),
            sources: self.sources.clone(),
        }
    }

    fn apply_file(&mut self, path: &Path) -> Result<(), ParamError> {
        let text = file::read_text(path).map_err(|cause| ParamError::Unreadable { path: path.into(), cause })?;
        self.files.push(path.into());
        for (index, line) in text.lines().enumerate() {
            let place = Source::File { path: path.into(), line: index + 1 };
            match file::parse_line(line) {
                Line::Blank => {}
                Line::Setting { name, value } => self.apply(name, value, place)?,
                Line::Malformed => return Err(ParamError::BadLine { line: line.trim().into(), place }),
            }
        }
        Ok(())
    }

    fn apply_variables_and_flags(&mut self, inputs: &Inputs) -> Result<(), ParamError> {
        for prefix in [OPEN_MPI_PREFIX, OWN_PREFIX, MCA_PREFIX] {
            for (variable, value) in &inputs.environment {
                match variable.strip_prefix(prefix) {
                    Some(name) if prefix == MCA_PREFIX => self.apply(name, value, Source::CommandLine)?,
                    Some(name) if !variable.starts_with(MCA_PREFIX) => self.apply_variable(prefix, name, value)?,
                    _ => {}
                }
            }
        }
        inputs.command_line.iter().try_for_each(|(name, value)| self.apply(name, value, Source::CommandLine))
    }

    /// Other tools set variables with our prefixes too, so a name that resembles no parameter is theirs.
    fn apply_variable(&mut self, prefix: &str, name: &str, value: &str) -> Result<(), ParamError> {
        match self.apply(name, value, Source::Environment(format!("{prefix}{name}"))) {
            Err(ParamError::UnknownName { suggestion: None, .. }) => Ok(()),
            Err(doubt @ ParamError::UnknownName { .. }) if prefix == OPEN_MPI_PREFIX => {
                self.doubts.push(doubt);
                Ok(())
            }
            other => other,
        }
    }

    fn apply(&mut self, name: &str, value: &str, place: Source) -> Result<(), ParamError> {
        let Some((index, alias)) = names::look_up(name) else {
            return self.consider_unknown(name, place);
        };
        let (declared, text) = (&DECLARATIONS[index], value.trim());
        if (declared.set)(&mut self.params, alias.map_or(text, |alias| (alias.translate)(text))).is_none() {
            let name = alias.map_or(declared.name, |alias| alias.name).into();
            return Err(ParamError::BadValue { name, value: value.into(), takes: declared.takes(), place });
        }
        self.sources[index] = place;
        Ok(())
    }

    fn consider_unknown(&mut self, name: &str, place: Source) -> Result<(), ParamError> {
        let unknown = ParamError::unknown_name(name, place);
        if !names::may_be_open_mpis(name) {
            return Err(unknown);
        }
        if matches!(unknown, ParamError::UnknownName { suggestion: Some(_), .. }) {
            self.doubts.push(unknown);
        }
        Ok(())
    }
}
