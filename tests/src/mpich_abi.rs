//! MPICH's ABI, against MPICH's installed header and library.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;
use tutti_api::{abi, constants};

use crate::job::output;
use crate::needs::{Need, reference_header, trial};
use crate::{Result, ensure, paths};

const CONSTANTS: &str = include_str!("../../abi/mpich/constants.txt");

/// Macros of the header that are addresses in the library, or that never reach it.
const NOT_NUMBERS: &str = r"^MPI_(\w*DUP_FN|AINT_FMT_\w+|INCLUDED|PROTO_H_INCLUDED|FILE_DEFINED)$";

pub fn trials() -> Vec<Trial> {
    let with_header = |name, test: fn(&Path) -> Result| trial(name, vec![Need::ReferenceHeader], test);
    vec![
        with_header("mpich_abi::constants_match_the_header", constants_match),
        with_header("mpich_abi::every_public_symbol_is_exported", exports_match),
        with_header("mpich_abi::values_cross_in_both_directions", values_cross),
        with_header("mpich_abi::ranks_of_two_abis_share_a_job", abis_mix),
        trial("mpich_abi::every_soname_loads_the_core", vec![], sonames_load),
    ]
}

fn peer(relative: &str) -> PathBuf {
    reference_header().with_file_name("..").join(relative)
}

fn library(name: &str) -> Result<PathBuf> {
    Ok(paths::prefix()?.join("lib").join(name))
}

fn compiler() -> Command {
    let mut command = Command::new("cc");
    command.arg("-I").arg(peer("include"));
    command
}

/// Builds `source` with MPICH's header and our library.
fn build(folder: &Path, source: &str) -> Result {
    let mut command = compiler();
    command.arg(paths::source(source)).arg(library("libmpi.so.12")?).args(["-o", "mpich", "-Xlinker", "-rpath"]);
    output(command.arg("-Xlinker").arg(library("")?), folder).map(drop)
}

fn constants_match(folder: &Path) -> Result {
    let ours = constants::parse(CONSTANTS);
    let mut program = "#include <mpi.h>\n#include <stdio.h>\nint main(void) {\n".to_owned();
    for constants::Constant { name, c_type, value } in &ours {
        program += &format!("if ({name} != ({c_type}){value} || sizeof({name}) != sizeof({c_type})) puts({name:?});\n");
    }
    fs::write(folder.join("compare.c"), program + "}\n")?;
    output(compiler().args(["compare.c", "-o", "compare"]), folder)?;
    let different = output(&mut Command::new(folder.join("compare")), folder)?;
    ensure(different.is_empty(), format!("these constants differ:\n{different}"))?;

    let macros = output(compiler().args(["-E", "-dM", "compare.c"]), folder)?;
    let (defined, excused) = (Regex::new(r"#define (MPI_[A-Z0-9_]+) ")?, Regex::new(NOT_NUMBERS)?);
    let mut missing: Vec<_> = defined.captures_iter(&macros).map(|found| found[1].to_owned()).collect();
    missing.retain(|name| !excused.is_match(name) && ours.iter().all(|constant| constant.name != name));
    ensure(missing.is_empty(), format!("constants.txt lacks {missing:?}"))
}

fn exports_match(folder: &Path) -> Result {
    let public = Regex::new(r"(?m) (P?MPIX?_\w+|MPIR_Dup_fn|MPID_Abort|ompi_mpi_init)$")?;
    let exports = |library: PathBuf| -> Result<BTreeSet<String>> {
        let symbols = output(Command::new("nm").args(["-D", "--defined-only"]).arg(library), folder)?;
        Ok(public.captures_iter(&symbols).map(|found| found[1].to_owned()).collect())
    };
    let (ours, theirs) = (exports(library("libmpi.so.12")?)?, exports(peer("lib/libmpi.so.12"))?);
    let missing: Vec<_> = theirs.difference(&ours).filter(|name| *name != "MPID_Abort").collect();
    ensure(theirs.contains("MPI_Send") && missing.is_empty(), format!("not exported: {missing:?}"))?;
    // PETSc takes these for signs that two MPIs are loaded.
    ensure(!ours.contains("MPID_Abort") && !ours.contains("ompi_mpi_init"), "a peer's internal name is exported")
}

fn values_cross(folder: &Path) -> Result {
    build(folder, "tests/programs/mpich_abi.c")?;
    let printed = output(paths::tool("mpiexec")?.args(["-n", "2", "./mpich"]), folder)?;
    ensure(printed == "ok 2\nok 2\n", printed)
}

fn abis_mix(folder: &Path) -> Result {
    let source = "tests/programs/any_abi.c";
    build(folder, source)?;
    output(paths::tool("mpicc")?.arg(paths::source(source)).args(["-o", "standard"]), folder)?;
    let ranks = "-ppn 3 -n 1 ./mpich : -n 1 ./standard : -n 1 ./mpich";
    ["mpiexec", "smpirun"].into_iter().try_for_each(|launcher| {
        let printed = output(paths::tool(launcher)?.args(ranks.split(' ')), folder)?;
        ensure(printed == "ok 3\n".repeat(3), printed)
    })
}

fn sonames_load(folder: &Path) -> Result {
    let abi = abi::named("mpich").ok_or("no such ABI")?;
    for soname in abi.thin {
        let dynamic = output(Command::new("readelf").arg("-d").arg(library(soname)?), folder)?;
        ensure(dynamic.contains(&format!("[{soname}]")), dynamic)?;
        let loaded = output(Command::new("ldd").arg(library(soname)?), folder)?;
        ensure(loaded.contains(&*library(abi.core)?.to_string_lossy()), loaded)?;
    }
    Ok(())
}
