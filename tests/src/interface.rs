//! The table, the header and the library's exports agree with each other and with the standard.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;
use tutti_api::{shmem, table};

use crate::job::output;
use crate::needs::{Need, reference_header, trial};
use crate::{Result, ensure, paths};

pub const STRICT: [&str; 5] = ["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror"];

/// What programs that mix C and Fortran need, and the standard ABI leaves out.
const FORTRAN_SENTINELS: [&str; 4] =
    ["MPI_F_STATUS_IGNORE", "MPI_F_STATUSES_IGNORE", "MPI_F08_STATUS_IGNORE", "MPI_F08_STATUSES_IGNORE"];
const SHMEM_HANDLES: [&str; 3] = ["oshmem_ctx_default", "oshmem_team_world", "oshmem_team_shared"];
const STATUS_CONVERSIONS: [&str; 6] = ["c2f", "f2c", "c2f08", "f082c", "f2f08", "f082f"];

fn status_conversions() -> impl Iterator<Item = String> {
    STATUS_CONVERSIONS.into_iter().flat_map(|name| ["MPI", "PMPI"].map(|prefix| format!("{prefix}_Status_{name}")))
}

pub fn trials() -> Vec<Trial> {
    let as_c = |folder: &Path| header_compiles(folder, "mpicc", "uses.c", &["c89", "c99", "c17"]);
    let as_cxx = |folder: &Path| header_compiles(folder, "mpicxx", "uses.cpp", &["c++98", "c++17"]);
    vec![
        trial("interface::table_matches_the_forums_data", vec![Need::PythonModule("pympistandard")], table_is_right),
        trial("interface::constants_match_mpichs_header", vec![Need::ReferenceHeader], constants_match),
        trial("interface::prototypes_match_mpichs_header", vec![Need::ReferenceHeader], prototypes_match),
        trial("interface::exports_match_the_table", vec![], exports_match),
        trial("interface::header_compiles_as_c", vec![], as_c),
        trial("interface::header_compiles_as_cxx", vec![Need::program("c++:g++")], as_cxx),
    ]
}

fn table_is_right(folder: &Path) -> Result {
    let script = paths::source("tests/scripts/check_table.py");
    output(Command::new("python3").arg(script).arg(paths::source("api/table")), folder).map(drop)
}

fn our_header() -> Result<String> {
    Ok(fs::read_to_string(paths::prefix()?.join("include/mpi.h"))?)
}

fn captures(pattern: &str, text: &str) -> Result<BTreeSet<String>> {
    Ok(Regex::new(pattern)?.captures_iter(text).map(|found| found[1].to_owned()).collect())
}

fn ensure_same(what: &str, ours: &BTreeSet<String>, wanted: &BTreeSet<String>) -> Result {
    let (extra, missing): (Vec<_>, Vec<_>) = (ours.difference(wanted).collect(), wanted.difference(ours).collect());
    ensure(!wanted.is_empty() && ours == wanted, format!("{what}: extra {extra:?}, missing {missing:?}"))
}

/// One program, built with each header, prints every constant's value and size.
fn constants_match(folder: &Path) -> Result {
    let names = |text: &str| -> Result<_> {
        let mut names = captures(r"\b(MPI_[A-Z0-9_]+)\b", text)?;
        names.retain(|name| !["MPI_H_ABI", "MPI_T", "MPI_SOURCE", "MPI_TAG", "MPI_ERROR"].contains(&name.as_str()));
        Ok(names)
    };
    let mut ours = names(&our_header()?)?;
    ensure(FORTRAN_SENTINELS.iter().all(|&name| ours.remove(name)), "a Fortran sentinel is missing")?;
    ensure_same("constants", &ours, &names(&fs::read_to_string(reference_header())?)?)?;

    let layout = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"].map(|field| format!("offsetof(MPI_Status, {field})"));
    let sizes = ["Status", "Aint", "Count", "Offset"].map(|name| format!("sizeof(MPI_{name})"));
    let prints = ours
        .into_iter()
        .chain(layout)
        .chain(sizes)
        .map(|value| format!("printf(\"{value} = %ld, of %zu bytes\\n\", (long)({value}), sizeof({value}));\n"));
    let program =
        format!("#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{}}}\n", String::from_iter(prints));
    fs::write(folder.join("print.c"), program)?;
    let values = |header: &Path| -> Result<BTreeSet<String>> {
        output(Command::new("cc").arg("-include").arg(header).args(["print.c", "-o", "print"]), folder)?;
        Ok(output(&mut Command::new(folder.join("print")), folder)?.lines().map(String::from).collect())
    };
    ensure_same("values", &values(&paths::prefix()?.join("include/mpi.h"))?, &values(&reference_header())?)
}

/// The compiler refuses a second declaration whose type differs from the first.
fn prototypes_match(folder: &Path) -> Result {
    let (ours, theirs) = (our_header()?, fs::read_to_string(reference_header())?);
    let function = r"(?m)^\w+ +(P?MPI_\w+)\(";
    let wanted = captures(function, &theirs)?.into_iter().chain(status_conversions()).collect();
    ensure_same("functions", &captures(function, &ours)?, &wanted)?;
    let mut declarations = captures(r"(?m)^((?:typedef )?\w+ P?MPI_\w+\([^;]*;)", &ours)?;
    declarations.retain(|text| !status_conversions().any(|name| text.contains(&format!(" {name}("))));
    fs::write(folder.join("again.c"), Vec::from_iter(declarations).join("\n"))?;
    output(Command::new("cc").args(STRICT).arg("-include").arg(reference_header()).arg("again.c"), folder).map(drop)
}

fn exports_match(folder: &Path) -> Result {
    let library = paths::prefix()?.join("lib/libmpi_abi.so.1");
    let symbols = output(Command::new("nm").args(["-D", "--defined-only"]).arg(&library), folder)?;
    let functions = table::functions();
    let names = functions.iter().flat_map(|function| function.forms().iter().map(|&form| function.c_name(form)));
    let standard = names.flat_map(|name| [format!("P{name}"), name]);
    let shmem = shmem::functions().into_iter().flat_map(|function| [function.twin(), function.name]);
    let standard = standard.chain(shmem).chain(SHMEM_HANDLES.map(String::from));
    let smpi = fs::read_to_string(paths::prefix()?.join("include/smpi/smpi.h"))?;
    let standard = standard.chain(captures(r"(?m)^\w+ \*?(\w+)\(", &smpi)?);
    let wanted = standard.chain(status_conversions()).chain(FORTRAN_SENTINELS.map(String::from)).collect();
    let mut exports = captures(r"(?m)(\S+)$", &symbols)?;
    let is_fortran = Regex::new(r"^([ps]?mpi_\w+_|tutti_f_\w+)$")?;
    exports.retain(|name| !is_fortran.is_match(name));
    ensure_same("exports", &exports, &wanted)?;
    let dynamic = output(Command::new("readelf").arg("-d").arg(&library), folder)?;
    ensure(dynamic.contains("[libmpi_abi.so.1]"), format!("the soname is wrong:\n{dynamic}"))
}

fn header_compiles(folder: &Path, compiler: &str, file: &str, standards: &[&str]) -> Result {
    fs::copy(paths::source("tests/builds/uses_header.c"), folder.join(file))?;
    for standard in standards {
        output(paths::tool(compiler)?.args(STRICT).arg(format!("-std={standard}")).arg(file), folder)?;
    }
    Ok(())
}
