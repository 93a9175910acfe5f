//! Build systems find an install that has been moved, and the example that they build solves its problem.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::job::output;
use crate::needs::{Need, trial};
use crate::{Result, ensure, paths};

pub fn trials() -> Vec<Trial> {
    let needs = |programs: &[&str]| programs.iter().map(|program| Need::program(program)).collect();
    vec![
        trial("builds::mpicc", vec![], with_mpicc),
        trial("builds::pkg_config", needs(&["pkg-config"]), with_pkg_config),
        trial("builds::cmake", needs(&["cmake", "make", "c++:g++"]), with_cmake),
        trial("builds::meson", needs(&["meson", "ninja:ninja-build", "c++:g++"]), with_meson),
        trial("builds::fortran_with_pkg_config", needs(&["gfortran", "pkg-config"]), fortran_with_pkg_config),
        trial("builds::fortran_with_cmake", needs(&["gfortran", "cmake", "make"]), fortran_with_cmake),
        trial("builds::fortran_with_meson", needs(&["gfortran", "meson", "ninja:ninja-build"]), fortran_with_meson),
    ]
}

fn with_mpicc(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    project.run("mpicc", &["heat.c", "-o", "heat", "-lm"])?;
    // Among these are grids that do not divide evenly, and more ranks than rows.
    for arguments in [&["1", "./heat"][..], &["4", "./heat"], &["6", "./heat", "31", "40"], &["7", "./heat", "3", "5"]]
    {
        project.solve(arguments)?;
    }
    Ok(())
}

fn with_pkg_config(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    for package in ["tutti", "mpi", "mpi-c", "mpi-cxx", "ompi-c", "ompi-cxx", "oshmem"] {
        let mut query = Command::new("pkg-config");
        query.env("PKG_CONFIG_PATH", project.prefix.join("lib/pkgconfig")).args(["--cflags", "--libs", package]);
        let flags = output(&mut query, folder)?;
        project.run("cc", &[vec!["heat.c", "-o", "heat", "-lm"], flags.split_whitespace().collect()].concat())?;
        project.solve(&["2", "./heat"])?;
    }
    Ok(())
}

fn with_cmake(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    project.run("cmake", &["-S", ".", "-B", "build"])?;
    project.run("cmake", &["--build", "build"])?;
    project.solve(&["2", "build/heat"])
}

fn with_meson(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    project.run("meson", &["setup", "build"])?;
    project.run("meson", &["compile", "-C", "build"])?;
    project.solve(&["2", "build/heat"])
}

fn fortran_with_pkg_config(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    for package in ["tutti-fort", "mpi-fort", "ompi-fort"] {
        let mut query = Command::new("pkg-config");
        query.env("PKG_CONFIG_PATH", project.prefix.join("lib/pkgconfig")).args(["--cflags", "--libs", package]);
        let flags = output(&mut query, folder)?;
        project
            .run("gfortran", &[vec!["fortran/sum.f90", "-o", "sum"], flags.split_whitespace().collect()].concat())?;
        project.solve(&["2", "./sum"])?;
    }
    Ok(())
}

fn fortran_with_cmake(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    project.run("cmake", &["-S", "fortran", "-B", "build"])?;
    project.run("cmake", &["--build", "build"])?;
    project.solve(&["2", "build/sum"])
}

fn fortran_with_meson(folder: &Path) -> Result {
    let project = Project::new(folder)?;
    project.run("meson", &["setup", "build", "fortran"])?;
    project.run("meson", &["compile", "-C", "build"])?;
    project.solve(&["2", "build/sum"])
}

/// A folder with the sources and a copy of the install, of which only `PATH` tells.
struct Project<'a> {
    folder: &'a Path,
    prefix: PathBuf,
}

impl<'a> Project<'a> {
    fn new(folder: &'a Path) -> Result<Self> {
        let prefix = folder.join("moved");
        output(Command::new("cp").arg("-a").arg(paths::prefix()?.join(".")).arg(&prefix), folder)?;
        output(Command::new("cp").arg("-a").arg(paths::source("tests/builds/.")).arg("."), folder)?;
        fs::copy(paths::source("examples/heat.c"), folder.join("heat.c"))?;
        fs::copy(folder.join("uses_header.c"), folder.join("uses_header.cpp"))?;
        Ok(Self { folder, prefix })
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([self.prefix.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;
        // Meson would prefer the pkg-config files of an Open MPI that the system has.
        output(Command::new(program).env("PATH", path).env("PKG_CONFIG_LIBDIR", "").args(arguments), self.folder)
    }

    /// Takes the number of ranks, the program and its arguments.
    fn solve(&self, arguments: &[&str]) -> Result {
        let libraries = self.run("ldd", &arguments[1..2])?;
        let is_ours = |line: &str| line.contains("libmpi_abi") && line.contains(&*self.prefix.to_string_lossy());
        ensure(libraries.lines().any(is_ours), format!("the moved library is not used:\n{libraries}"))?;
        let report = self.run("mpiexec", &[&["-n"], arguments].concat())?;
        ensure(report.contains(&format!("on {} rank", arguments[0])) && report.contains("correct"), report)
    }
}
