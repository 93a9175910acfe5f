//! The UCC library: our declarations against its header, and the interposer through which cases reach it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::job::output;
use crate::needs::{Need, trial};
use crate::{Result, paths};

fn prefix() -> PathBuf {
    let cached = || env::home_dir().unwrap_or_default().join(".cache/tutti-peers/ompi");
    env::var_os("TUTTITEST_UCC").map_or_else(cached, PathBuf::from)
}

pub fn need() -> Need {
    let remedy = "install conda-forge's ucc and set TUTTITEST_UCC to its prefix";
    Need::Installed { file: prefix().join("include/ucc/api/ucc.h"), remedy }
}

pub fn trials() -> Vec<Trial> {
    vec![trial("ucc::declarations-match-the-header", vec![need()], |folder| {
        let check = |(fact, value)| format!("_Static_assert({fact} == {value}, \"{fact}\");\n");
        let checks: String = tutti_coll::ucc_layouts().into_iter().map(check).collect();
        fs::write(folder.join("layouts.c"), format!("#include <ucc/api/ucc.h>\n{checks}"))?;
        output(compiler().args(["-fsyntax-only", "layouts.c"]), folder).map(drop)
    })]
}

/// Builds the interposer in `folder`, as `libucc.so.1`.
pub fn interpose(folder: &Path) -> Result {
    let mut compiler = compiler();
    compiler.arg(format!("-DREAL={:?}", prefix().join("lib/libucc.so.1"))).arg("-I").arg(paths::source("tests/cases"));
    compiler.arg(paths::source("tests/programs/ucc_interposer.c")).args(["-shared", "-fPIC", "-o", "libucc.so.1"]);
    output(&mut compiler, folder).map(drop)
}

fn compiler() -> Command {
    let mut compiler = Command::new("cc");
    compiler.arg("-I").arg(prefix().join("include"));
    compiler
}
