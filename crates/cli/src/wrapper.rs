//! `mpicc`, `mpicxx` and `mpifort`: run the compiler with the flags that MPI needs, or say what those are.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fault::{Fault, Result, answer};
use crate::usage::{Entry, Usage};
use crate::{VERSION, names, program};

const LIBRARY: &str = "mpi_abi";
/// The object code of the Fortran modules. An install made without gfortran lacks it.
const MODULE_LIBRARY: &str = "tutti_fortran";
const FLAGS_THAT_DO_NOT_LINK: [&str; 6] = ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"];
const COMPILER_FLAGS: [&str; 6] = ["-cc", "-cxx", "-CC", "-fc", "-f77", "-f90"];
/// Whose variables name the compiler, as in `TUTTI_CC`. The first that is set counts.
const OWNERS: [&str; 3] = ["TUTTI", "OMPI", "MPICH"];

/// Its spellings, each of which may have one dash or two; its help; and its reply.
type Query = (&'static str, &'static str, fn(&Call) -> Vec<OsString>);

#[rustfmt::skip]
const QUERIES: [Query; 10] = [
    ("-show --showme", "Print the command without running it", |call| call.command(call.may_link())),
    ("-compile-info -compile_info", "Print the command for compiling", |call| call.command(false)),
    ("-link-info -link_info", "Print the command for linking", |call| call.command(true)),
    ("--showme:compile -show-compile-info", "Print the flags for compiling", Call::compile_flags),
    ("--showme:link -show-link-info", "Print the flags for linking", Call::link_flags),
    ("--showme:command", "Print the compiler", |call| call.compiler.clone()),
    ("--showme:incdirs", "Print the folder of the headers", |call| vec![call.headers.clone().into()]),
    ("--showme:libdirs", "Print the folder of the libraries", |call| vec![call.libraries.clone().into()]),
    ("--showme:libs", "Print the names of the libraries", |call| call.library_names().map(OsString::from).collect()),
    ("--showme:version", "Print Tutti's version", |_| vec!["Tutti".into(), VERSION.into()]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    /// The variables that may name the compiler, and the compiler if none does.
    fn compiler_settings(self) -> (Vec<String>, &'static str) {
        let (suffixes, default) = match self {
            Self::C => (&["CC"][..], "cc"),
            Self::Cxx => (&["CXX"][..], "c++"),
            Self::Fortran => (&["FC", "F90", "F77"][..], "gfortran"),
        };
        let names = |owner| suffixes.iter().map(move |suffix| format!("{owner}_{suffix}"));
        (OWNERS.into_iter().flat_map(names).collect(), default)
    }
}

pub fn run(language: Language, words: &[OsString]) -> Result<u8> {
    let own_path = program::own_path()?;
    let mut call = Call::new(language, own_path.ancestors().nth(2).unwrap_or(Path::new("/")));
    if !call.libraries.join(format!("lib{LIBRARY}.so")).exists() {
        return Err(lacks_library(&call.libraries));
    }
    let mut query = None;
    for word in words {
        let text = word.to_str().unwrap_or_default();
        match text.split_once('=') {
            Some((flag, compiler)) if COMPILER_FLAGS.contains(&flag) && !compiler.trim().is_empty() => {
                call.compiler = split(compiler)
            }
            _ => match find_query(text)? {
                Some(found) => query = Some(found),
                None => call.arguments.push(word.clone()),
            },
        }
    }
    if let Some((_, _, reply)) = query {
        return answer(shell_line(&reply(&call)));
    }
    // Without an input, as in `mpicc -v`, naming the library would make the compiler try to link.
    let has_input =
        call.arguments.iter().any(|word| !matches!(word.as_bytes(), [b'-', letter, ..] if !b"lW".contains(letter)));
    let command = call.command(has_input && call.may_link());
    let compiler =
        program::find(&command[0], &env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()), &[Path::new(".")])?;
    if compiler.canonicalize().is_ok_and(|compiler| is_tutti(&compiler, &own_path)) {
        return Err(Fault::usage(format!("the compiler {:?} is this wrapper; name a real one", command[0])));
    }
    let error = Command::new(&command[0]).args(&command[1..]).exec();
    Err(Fault::cannot(format_args!("run {:?}", command[0]), &error))
}

pub fn usage(command: &str, language: Language) -> Usage {
    let (variables, default) = language.compiler_settings();
    let source = match language {
        Language::C => "C",
        Language::Cxx => "C++",
        Language::Fortran => "Fortran",
    };
    let choices = COMPILER_FLAGS.map(|flag| format!("{flag}=COMMAND")).join(" ");
    let queries = QUERIES.iter().map(|(names, help, _)| Entry::new(names, "", help));
    Usage {
        command: command.into(),
        arguments: "[FLAGS] [THE COMPILER'S ARGUMENTS]".into(),
        purpose: format!("Compile and link {source} with Tutti's headers and library"),
        details: format!("The compiler is {default}, unless a flag or one of {} names another.", variables.join(", ")),
        entries: [Entry::new(&choices, "", "Use this compiler")].into_iter().chain(queries).collect(),
        ..Usage::default()
    }
}

fn lacks_library(folder: &Path) -> Fault {
    let message = format!(
        "cannot compile: {folder:?} has no lib{LIBRARY}.so, as after `cargo install`, which gives only the launcher. \
         The headers and libraries for C and Fortran come with Tutti's wheel, tarball and .deb, and with \
         `cargo xtask install`"
    );
    Fault { message, status: 1 }
}

/// In a wheel, the other names are not links but small programs beside the command.
fn is_tutti(file: &Path, own_path: &Path) -> bool {
    let name = file.file_name().and_then(OsStr::to_str);
    file == own_path || file.parent() == own_path.parent() && name.and_then(names::role_of).is_some()
}

fn find_query(word: &str) -> Result<Option<&'static Query>> {
    let Some(name) = word.strip_prefix("--").or_else(|| word.strip_prefix('-')) else { return Ok(None) };
    let found = QUERIES.iter().find(|query| query.0.split(' ').any(|it| it.trim_start_matches('-') == name));
    if found.is_none() && name.starts_with("showme:") {
        let topics = QUERIES.iter().filter_map(|query| query.0.strip_prefix("--showme:")?.split(' ').next());
        let topics = topics.collect::<Vec<_>>().join(", ");
        return Err(Fault::usage(format!("unknown query --{name}: --showme: takes one of {topics}")));
    }
    Ok(found)
}

struct Call {
    language: Language,
    /// Never empty.
    compiler: Vec<OsString>,
    arguments: Vec<OsString>,
    headers: PathBuf,
    libraries: PathBuf,
}

impl Call {
    fn new(language: Language, prefix: &Path) -> Self {
        let (variables, default) = language.compiler_settings();
        let mut settings = variables.into_iter().filter_map(|name| env::var(name).ok());
        let compiler = split(settings.find(|value| !value.trim().is_empty()).as_deref().unwrap_or(default));
        Self {
            language,
            compiler,
            arguments: Vec::new(),
            headers: prefix.join("include"),
            libraries: prefix.join("lib"),
        }
    }

    fn may_link(&self) -> bool {
        // The word after -Xlinker and its kin is for another tool.
        let mut is_forwarded = false;
        !self.arguments.iter().any(|word| {
            let is_ours = !std::mem::replace(&mut is_forwarded, word.len() > 2 && word.as_bytes().starts_with(b"-X"));
            is_ours && FLAGS_THAT_DO_NOT_LINK.iter().any(|flag| word == flag)
        })
    }

    fn command(&self, links: bool) -> Vec<OsString> {
        let link_flags = if links { self.link_flags() } else { Vec::new() };
        [self.compiler.clone(), self.leniency(), self.compile_flags(), self.arguments.clone(), link_flags].concat()
    }

    /// `mpif.h` has no interfaces, and gfortran refuses a file that passes two types of buffer to one routine.
    fn leniency(&self) -> Vec<OsString> {
        let is_gfortran =
            |word| Path::new(word).file_name().is_some_and(|it| it.to_string_lossy().contains("gfortran"));
        let is_needed = self.language == Language::Fortran && self.compiler.iter().any(is_gfortran);
        is_needed.then(|| "-fallow-argument-mismatch".into()).into_iter().collect()
    }

    fn library_names(&self) -> impl Iterator<Item = &str> {
        let has_modules =
            self.language == Language::Fortran && self.libraries.join(format!("lib{MODULE_LIBRARY}.a")).is_file();
        has_modules.then_some(MODULE_LIBRARY).into_iter().chain([LIBRARY])
    }

    fn compile_flags(&self) -> Vec<OsString> {
        vec![joined("-I", &self.headers)]
    }

    fn link_flags(&self) -> Vec<OsString> {
        let rpath = if self.libraries.as_os_str().as_bytes().contains(&b',') {
            vec!["-Xlinker".into(), joined("-rpath=", &self.libraries)]
        } else {
            vec![joined("-Wl,-rpath,", &self.libraries)]
        };
        [vec![joined("-L", &self.libraries)], rpath, self.library_names().map(|name| joined("-l", name)).collect()]
            .concat()
    }
}

fn split(command: &str) -> Vec<OsString> {
    command.split_whitespace().map(OsString::from).collect()
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].into_iter().collect()
}

/// Quotes what a shell would take apart. The flag stays outside the quotes, which is the form that CMake reads.
fn shell_line(words: &[OsString]) -> Vec<u8> {
    let quoted = words.iter().map(|word| {
        let word = word.as_bytes();
        if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_+=/.,:@%".contains(byte)) {
            return word.to_vec();
        }
        let flag = ["-I", "-L", "-Wl,"].iter().find(|flag| word.starts_with(flag.as_bytes())).unwrap_or(&"");
        let mut text = format!("{flag}\"").into_bytes();
        for byte in &word[flag.len()..] {
            text.extend(b"\"\\$`".contains(byte).then_some(b'\\'));
            text.push(*byte);
        }
        [text, vec![b'"']].concat()
    });
    [quoted.collect::<Vec<_>>().join(&b' '), vec![b'\n']].concat()
}
