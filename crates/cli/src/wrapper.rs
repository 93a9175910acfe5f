//! `mpicc`, `mpicxx` and `mpifort`: run the compiler with the flags that MPI needs, or say what those are.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fault::{Fault, Result, answer};
use crate::{VERSION, program};

const LIBRARY: &str = "mpi_abi";
/// The object code of the Fortran modules. An install made without gfortran lacks it.
const MODULE_LIBRARY: &str = "tutti_fortran";
const FLAGS_THAT_DO_NOT_LINK: [&str; 6] = ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"];
const QUERIES: &str = "compile, link, command, incdirs, libdirs, libs or version";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

pub fn run(language: Language, words: &[OsString]) -> Result<u8> {
    let own_path = program::own_path()?;
    let mut call = Call::new(language, own_path.ancestors().nth(2).unwrap_or(Path::new("/")));
    let mut query = None;
    for word in words {
        let text = word.to_str().unwrap_or_default();
        match text.split_once('=') {
            Some(("-cc" | "-cxx" | "-CC" | "-fc" | "-f77" | "-f90", compiler)) if !compiler.trim().is_empty() => {
                call.compiler = split(compiler)
            }
            _ if is_query(text) => query = Some(text.trim_start_matches('-')),
            _ => call.arguments.push(word.clone()),
        }
    }
    if let Some(query) = query {
        return answer(shell_line(&call.reply_to(query)?));
    }
    // Without an input, as in `mpicc -v`, naming the library would make the compiler try to link.
    let has_input =
        call.arguments.iter().any(|word| !matches!(word.as_bytes(), [b'-', letter, ..] if !b"lW".contains(letter)));
    let command = call.command(has_input && call.may_link());
    let compiler =
        program::find(&command[0], &env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()), &[Path::new(".")])?;
    if compiler.canonicalize().is_ok_and(|compiler| compiler == own_path) {
        return Err(Fault::usage(format!("the compiler {:?} is this wrapper; name a real one", command[0])));
    }
    let error = Command::new(&command[0]).args(&command[1..]).exec();
    Err(Fault::cannot(format_args!("run {:?}", command[0]), &error))
}

fn is_query(word: &str) -> bool {
    let name = word.strip_prefix("--").or_else(|| word.strip_prefix('-')).unwrap_or_default();
    let is_mpichs = |kind| name.strip_prefix(kind).is_some_and(|rest| rest == "-info" || rest == "_info");
    matches!(name, "show" | "showme" | "show-compile-info" | "show-link-info")
        || name.starts_with("showme:")
        || is_mpichs("compile")
        || is_mpichs("link")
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
        let (suffixes, default) = match language {
            Language::C => (&["CC"][..], "cc"),
            Language::Cxx => (&["CXX"][..], "c++"),
            Language::Fortran => (&["FC", "F90", "F77"][..], "gfortran"),
        };
        let names = |owner| suffixes.iter().map(move |suffix| format!("{owner}_{suffix}"));
        let mut settings =
            ["TUTTI", "OMPI", "MPICH"].into_iter().flat_map(names).filter_map(|name| env::var(name).ok());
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

    fn reply_to(&self, query: &str) -> Result<Vec<OsString>> {
        Ok(match query {
            "show" | "showme" => self.command(self.may_link()),
            "compile-info" | "compile_info" => self.command(false),
            "link-info" | "link_info" => self.command(true),
            "showme:compile" | "show-compile-info" => self.compile_flags(),
            "showme:link" | "show-link-info" => self.link_flags(),
            "showme:command" => self.compiler.clone(),
            "showme:incdirs" => vec![self.headers.clone().into()],
            "showme:libdirs" => vec![self.libraries.clone().into()],
            "showme:libs" => self.library_names().map(OsString::from).collect(),
            "showme:version" => vec!["Tutti".into(), VERSION.into()],
            _ => return Err(Fault::usage(format!("unknown query --{query}: --showme: takes {QUERIES}"))),
        })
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
