//! Open MPI's ABI, against the headers and libraries of Open MPI 4.1 and 5.0.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;
use regex_lite::Regex;
use tutti_api::constants;

use crate::job::output;
use crate::needs::{Need, trial};
use crate::{Result, ensure, paths};

const CONSTANTS: &str = include_str!("../../abi/ompi/constants.txt");
const OBJECTS: &str = include_str!("../../abi/ompi/objects.txt");
/// Names in the headers that are fields, strings, functions or no constant of the ABI.
const NOT_NUMBERS: &str = "^MPI_(SOURCE|TAG|ERROR|INFO_KEY_SESSION_PSET_SIZE|ATTR_PREDEFINED_KEY_MAX|\\w+_FN|F(08)?_STATUS(ES)?_IGNORE|COMBINER_\\w+_INTEGER)$";

pub struct Peer {
    pub version: &'static str,
    /// Holds `include/mpi.h` and `lib/libmpi.so`.
    pub prefix: PathBuf,
    pub remedy: &'static str,
}

pub fn peers() -> [Peer; 2] {
    let debian = format!("/usr/lib/{}-linux-gnu/openmpi", env::consts::ARCH).into();
    let cached = || env::home_dir().unwrap_or_default().join(".cache/tutti-peers/ompi");
    let conda = env::var_os("TUTTITEST_OPEN_MPI_5").map_or_else(cached, PathBuf::from);
    let install = "install conda-forge's openmpi 5.0 and set TUTTITEST_OPEN_MPI_5 to its prefix";
    [
        Peer { version: "4", prefix: debian, remedy: "apt install libopenmpi-dev" },
        Peer { version: "5", prefix: conda, remedy: install },
    ]
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for Peer { version, prefix, remedy } in peers() {
        let mut add = |name: &str, mut needs: Vec<Need>, test: fn(&Path, &Path) -> Result| {
            needs.push(Need::Installed { file: prefix.join("include/mpi.h"), remedy });
            let peer = prefix.clone();
            trials.push(trial(format!("open_mpi::{name}_{version}"), needs, move |folder| test(&peer, folder)));
        };
        add("constants_match_version", vec![], constants_match);
        add("exports_match_version", vec![], exports_match);
        add("c_program_of_version", vec![], |peer, folder| runs(peer, folder, "cc", "open_mpi.c", &["-lmpi"]));
        if version == "4" {
            add("cxx_program_of_version", vec![Need::program("c++:g++")], |peer, folder| {
                runs(peer, folder, "c++", "open_mpi.cpp", &["-lmpi_cxx", "-lmpi"])
            });
        } else {
            add("job_shared_with_version", vec![], shares_a_job);
        }
    }
    trials
}

pub fn compiler(name: &str, peer: &Path) -> Command {
    let mut command = Command::new(name);
    command.args(["-w", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", "-I"]).arg(peer.join("include"));
    command
}

/// Each constant that the header has must be in our files, with the same value, object and Fortran number.
fn constants_match(peer: &Path, folder: &Path) -> Result {
    let header = output(compiler("cc", peer).args(["-E", "-P", "-dD"]).arg(peer.join("include/mpi.h")), folder)?;
    let header = Regex::new(r#""[^"\n]*""#)?.replace_all(&header, "");
    let (numbers, objects) = (constants::parse(CONSTANTS), constants::parse(OBJECTS));
    let not_numbers = Regex::new(NOT_NUMBERS)?;
    let mut checks = BTreeMap::new();
    for name in Regex::new(r"\b(MPI|OMPI_COMM_TYPE)_[A-Z0-9_]+\b")?.find_iter(&header).map(|found| found.as_str()) {
        if let Some(ours) = numbers.iter().find(|ours| ours.name == name) {
            checks.insert(name, format!("(long)({name}) == {}", ours.value));
        } else if let Some(ours) = objects.iter().find(|ours| ours.name == name) {
            checks.insert(name, format!("(void *){name} == &{}", ours.value.split(' ').next().unwrap_or_default()));
        } else {
            let definition = Regex::new(&format!(r"#define {name} (?:.*, (\w+)\)|(MPI_\w+))"))?.captures(&header);
            let is_alias = definition.is_some_and(|it| it.get(1).is_none_or(|to| OBJECTS.contains(to.as_str())));
            ensure(is_alias || not_numbers.is_match(name), format!("{name} is missing"))?;
        }
    }
    ensure(checks.len() > 250, format!("only {} constants were found", checks.len()))?;
    let layout = "sizeof(MPI_Status) == 24 && offsetof(MPI_Status, MPI_TAG) == 4 && offsetof(MPI_Status, MPI_ERROR) == 8 \
                  && offsetof(MPI_Status, _cancelled) == 12 && offsetof(MPI_Status, _ucount) == 16";
    let sizes = "sizeof(MPI_Aint) == 8 && sizeof(MPI_Offset) == 8 && sizeof(MPI_Count) == 8 && sizeof(MPI_Fint) == 4";
    let checks = checks.values().map(String::as_str).chain([layout, sizes]);
    let body = String::from_iter(checks.map(|check| format!("if (!({check})) puts(\"{check}\");\n")));
    let includes = "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n";
    fs::write(folder.join("check.c"), format!("{includes}int main(void) {{\n{body}}}\n"))?;
    let lib = paths::prefix()?.join("lib");
    let rpath = format!("-Wl,-rpath,{}", lib.display());
    output(compiler("cc", peer).args(["check.c", "-o", "check", &rpath]).arg(lib.join("libmpi.so.40")), folder)?;
    let wrong = output(&mut Command::new(folder.join("check")), folder)?;
    ensure(wrong.is_empty(), format!("not true with Open MPI's header:\n{wrong}"))?;

    let read = |file: &str| fs::read_to_string(peer.join("include").join(file));
    let fortran = read("mpif-handles.h")? + &read("mpif-io-handles.h")?;
    for found in Regex::new(r"parameter \((\w+)=(\d+)\)")?.captures_iter(&fortran) {
        let ours = objects.iter().find(|ours| ours.name == &found[1]);
        let is_known = |ours: &constants::Constant| ours.value.ends_with(&format!(" {}", &found[2]));
        ensure(ours.map_or_else(|| objects.iter().any(is_known), is_known), format!("wrong: {}", &found[0]))?;
    }
    Ok(())
}

/// The size of each exported object, and 0 for each function.
pub fn symbols(library: &Path, folder: &Path) -> Result<BTreeMap<String, u64>> {
    let listing = output(Command::new("nm").args(["-DP", "-td", "--defined-only"]).arg(library), folder)?;
    let symbol = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, "T" | "W", ..] => Some((name.to_owned(), 0)),
        [name, _, _, size] => Some((name.to_owned(), size.parse().ok()?)),
        _ => None,
    };
    Ok(listing.lines().filter_map(symbol).collect())
}

/// Whatever the peer's headers declare and its library exports, we export with the same size.
fn exports_match(peer: &Path, folder: &Path) -> Result {
    fs::write(folder.join("all.c"), "#include <mpi.h>\n#include <mpi-ext.h>\n")?;
    let header = output(compiler("cc", peer).args(["-E", "-P", "all.c"]), folder)?;
    let ours = symbols(&paths::prefix()?.join("lib/libmpi.so.40"), folder)?;
    let theirs = symbols(&peer.join("lib/libmpi.so"), folder)?;
    // Strings are taken whole, since warnings name functions too.
    let word = Regex::new(r#""[^"]*"|\w+"#)?;
    let declared = Vec::from_iter(word.find_iter(&header).filter_map(|name| theirs.get_key_value(name.as_str())));
    let wrong = Vec::from_iter(declared.iter().filter(|(name, size)| ours.get(*name) != Some(size)));
    ensure(declared.len() > 900 && wrong.is_empty(), format!("missing, or of another size: {wrong:?}"))?;
    ensure(!ours.contains_key("ompi_mpi_init"), "PETSc takes ompi_mpi_init for a sign of a second MPI")?;

    let cxx = peer.join("lib/libmpi_cxx.so");
    if cxx.exists() {
        let listing = output(Command::new("nm").args(["-DP", "--defined-only"]).arg(&cxx), folder)?;
        let theirs = symbols(&cxx, folder)?;
        for found in Regex::new(r"(?m)^(_ZN3MPI\w+) [TBR] ")?.captures_iter(&listing) {
            let name = &found[1];
            ensure(name.contains("version_string") || ours.get(name) == theirs.get(name), format!("{name} differs"))?;
        }
    }
    Ok(())
}

/// The program is linked with the peer's libraries, and checks that ours have taken their place.
pub fn runs(peer: &Path, folder: &Path, compiler_name: &str, program: &str, libraries: &[&str]) -> Result {
    let mut build = compiler(compiler_name, peer);
    build.arg(paths::source("tests/programs").join(program)).args(["-o", "program", "-Wl,--allow-shlib-undefined"]);
    output(build.arg("-L").arg(peer.join("lib")).args(libraries), folder)?;
    let printed = output(paths::tool("mpiexec")?.args(["-n", "2", "./program"]), folder)?;
    ensure(printed == "ok\nok\n", printed)
}

fn shares_a_job(peer: &Path, folder: &Path) -> Result {
    let source = paths::source("tests/programs/any_abi.c");
    output(paths::tool("mpicc")?.arg(&source).args(["-o", "standard"]), folder)?;
    let mut build = compiler("cc", peer);
    build.arg(&source).args(["-o", "older", "-Wl,--allow-shlib-undefined", "-L"]).arg(peer.join("lib")).arg("-lmpi");
    output(&mut build, folder)?;
    let arguments = "-ppn 3 -n 1 ./older : -n 1 ./standard : -n 1 ./older".split(' ');
    ["mpiexec", "smpirun"].into_iter().try_for_each(|launcher| {
        let printed = output(paths::tool(launcher)?.args(arguments.clone()), folder)?;
        ensure(printed.starts_with("ok"), printed)
    })
}
