//! `mpif.h` and the modules agree with the standard and with the library.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;

use crate::job::output;
use crate::needs::{Need, trial};
use crate::{Result, ensure, paths};

const SOURCES: &str = "share/tutti/fortran";

pub fn trials() -> Vec<Trial> {
    let gfortran = || vec![Need::program("gfortran")];
    vec![
        trial("fortran::modules_match_the_forums_data", vec![Need::PythonModule("pympistandard")], modules_are_right),
        trial("fortran::library_has_every_declared_procedure", vec![], procedures_are_exported),
        trial("fortran::header_compiles_in_both_forms", gfortran(), header_compiles),
        trial("fortran::modules_refuse_wrong_calls", gfortran(), wrong_calls_are_refused),
    ]
}

fn modules_are_right(folder: &Path) -> Result {
    let script = paths::source("tests/scripts/check_fortran.py");
    output(Command::new("python3").arg(script).arg(paths::prefix()?.join(SOURCES)), folder).map(drop)
}

fn procedures_are_exported(folder: &Path) -> Result {
    let prefix = paths::prefix()?;
    let symbols =
        output(Command::new("nm").args(["-D", "--defined-only"]).arg(prefix.join("lib/libmpi_abi.so")), folder)?;
    let exported: BTreeSet<_> = symbols.split_whitespace().collect();
    let declaration = Regex::new(r"(?m)^ +(?:subroutine|function|external|procedure\(\w+\) ::) (p?mpi_\w+)")?;
    for module in ["mpi.f90", "mpi_f08.f90"] {
        let text = fs::read_to_string(prefix.join(SOURCES).join(module))?.to_lowercase();
        let names = declaration.captures_iter(&text).map(|found| format!("{}_", &found[1]));
        let declared: Vec<_> = names.filter(|name| !name.contains("_function_")).collect();
        let missing: Vec<_> = declared.iter().filter(|name| !exported.contains(name.as_str())).collect();
        ensure(!declared.is_empty() && missing.is_empty(), format!("{module} declares in vain: {missing:?}"))?;
    }
    Ok(())
}

fn header_compiles(folder: &Path) -> Result {
    for (wrapper, file) in [("mpif77", "fixed.f"), ("mpif90", "free.f90")] {
        fs::write(folder.join(file), "      implicit none\n      include 'mpif.h'\n      end\n")?;
        for flag in ["-std=legacy", "-std=f2003", "-std=f2008", "-ffixed-line-length-132"] {
            output(paths::tool(wrapper)?.args(["-fsyntax-only", "-Wall", "-Werror", flag, file]), folder)?;
        }
    }
    Ok(())
}

fn wrong_calls_are_refused(folder: &Path) -> Result {
    for (module, right, wrong) in [
        ("mpi", "MPI_Barrier(MPI_COMM_WORLD, i)", "MPI_Barrier(MPI_COMM_WORLD)"),
        ("mpi_f08", "MPI_Barrier(MPI_COMM_WORLD)", "MPI_Barrier(MPI_INTEGER)"),
    ] {
        for (call, is_right) in [(right, true), (wrong, false)] {
            fs::write(folder.join("call.f90"), format!("use {module}\ncall {call}\nend\n"))?;
            let compiled = output(paths::tool("mpifort")?.args(["-fsyntax-only", "call.f90"]), folder);
            ensure(compiled.is_ok() == is_right, format!("{call} with the module {module}: {compiled:?}"))?;
        }
    }
    Ok(())
}
