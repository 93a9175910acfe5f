//! Runs one program on a private install.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use lexopt::{Arg, Parser};

use crate::Result;
use crate::install::install;
use crate::workspace::{Profile, finish};

/// Returns only on failure: `mpiexec` takes this process's place, and so its signals and exit status.
pub fn command(parser: &mut Parser) -> Result<ExitCode> {
    let (mut ranks, mut profile) = (OsString::from("1"), Profile::Release);
    let program = loop {
        if let Some(mut raw) = parser.try_raw_args()
            && raw.next_if(|argument| argument == "-np").is_some()
        {
            ranks = parser.value()?;
            continue;
        }
        match parser.next()?.ok_or("run needs a program: cargo xtask run -n 4 examples/heat.c")? {
            Arg::Short('n') => ranks = parser.value()?,
            Arg::Long("dev") => profile = Profile::Dev,
            Arg::Value(program) => break PathBuf::from(program),
            other => return Err(other.unexpected().into()),
        }
    };
    if !ranks.to_str().is_some_and(|ranks| ranks.parse::<u32>().is_ok_and(|ranks| ranks > 0)) {
        return Err(format!("-n takes a positive number of ranks, not {ranks:?}").into());
    }
    let compiler = compiler_for(&program);
    if compiler.is_some() || program.components().count() > 1 {
        fs::metadata(&program).map_err(|error| format!("cannot read {}: {error}", program.display()))?;
    }

    let prefix = profile.folder()?.join("prefix");
    // Only a prebuilt program can need the other ABIs, which take as long again to build.
    install(&prefix, profile, if compiler.is_some() { &["standard"] } else { &[] })?;
    let binary = match compiler {
        Some(compiler) => compile(&prefix, compiler, &program)?,
        None if program.is_file() => path::absolute(program)?,
        None => program,
    };
    // A binary that was linked with another library of this ABI then loads ours.
    let inherited = env::var_os("LD_LIBRARY_PATH").filter(|paths| !paths.is_empty());
    let libraries =
        env::join_paths([prefix.join("lib")].into_iter().chain(inherited.iter().flat_map(env::split_paths)))?;
    let mut mpiexec = Command::new(prefix.join("bin/mpiexec"));
    mpiexec.env("LD_LIBRARY_PATH", libraries).arg("-n").arg(ranks).arg(binary).args(parser.raw_args()?);
    Err(format!("cannot run mpiexec: {}", mpiexec.exec()).into())
}

fn compiler_for(program: &Path) -> Option<&'static str> {
    let uses_shmem = || fs::read(program).is_ok_and(|text| text.windows(8).any(|word| word == b"shmem.h>"));
    match program.extension()?.to_str()? {
        "c" if uses_shmem() => Some("oshcc"),
        "cc" | "cpp" | "cxx" | "C" if uses_shmem() => Some("oshc++"),
        "c" => Some("mpicc"),
        "cc" | "cpp" | "cxx" | "C" => Some("mpicxx"),
        "f" | "F" | "f90" | "F90" | "f08" | "F08" => Some("mpifort"),
        _ => None,
    }
}

fn compile(prefix: &Path, compiler: &str, source: &Path) -> Result<PathBuf> {
    let source = path::absolute(source)?;
    // Sources of the same name in different folders must not share a binary.
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let folder = prefix.with_file_name("programs").join(format!("{:016x}", hasher.finish()));
    fs::create_dir_all(&folder)?;
    let binary = folder.join(source.file_stem().unwrap_or_default());
    let mut command = Command::new(prefix.join("bin").join(compiler));
    command.args(["-O2", "-g", "-pthread", "-o"]).arg(&binary).arg(&source).arg("-lm");
    finish(&mut command, &format!("compiling {}", source.display()))?;
    Ok(binary)
}
