//! OpenSHMEM's headers and exports, by themselves and against those of Open MPI 4.1 and 5.0.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;

use crate::interface::STRICT;
use crate::job::output;
use crate::needs::{Need, trial};
use crate::open_mpi::{Peer, compiler, peers, runs, symbols};
use crate::{Result, ensure, paths};

const HEADERS: &str = "#include <mpp/shmem.h>\n#include <shmemx.h>\n#include <pshmem.h>\n#include <pshmemx.h>\n";
/// Constants that describe the implementation, and handles.
const OWN_CONSTANTS: &str = "_(MINOR_VERSION|VENDOR_STRING|HEAP_SIZE|HEAP_TYPE|DEFAULT|WORLD|SHARED)$";
/// The standard has these return a status or take constant values, and Open MPI does not.
const OTHER_PROTOTYPES: &str = "_(team_sync|vector)$";
/// Open MPI's one extension that is more than another name.
const NOT_PROVIDED: &str = "shmemx_alltoall_global_nb";

pub fn trials() -> Vec<Trial> {
    let cxx = || vec![Need::program("c++:g++")];
    let mut trials = vec![
        trial("shmem_interface::c", vec![], |folder| works(folder, "oshcc", "c", &["c89", "c99", "c11"])),
        trial("shmem_interface::cxx", cxx(), |folder| works(folder, "oshc++", "cpp", &["c++98", "c++17"])),
    ];
    for Peer { version, prefix, remedy } in peers() {
        let mut add = |name: &str, test: fn(&Path, &Path) -> Result| {
            let (needs, peer) =
                (vec![Need::Installed { file: prefix.join("include/shmem.h"), remedy }], prefix.clone());
            trials.push(trial(format!("shmem_interface::{name}_{version}"), needs, move |folder| test(&peer, folder)));
        };
        add("constants_match_open_mpi", constants_match);
        add("functions_match_open_mpi", functions_match);
        add("program_of_open_mpi", |peer, folder| runs(peer, folder, "cc", "open_shmem.c", &["-loshmem", "-lmpi"]));
    }
    trials
}

/// The headers are clean under each standard, and a program runs under the last.
fn works(folder: &Path, wrapper: &str, suffix: &str, standards: &[&str]) -> Result {
    let (file, mut flag) = (format!("program.{suffix}"), String::new());
    fs::write(folder.join(&file), HEADERS)?;
    for standard in standards {
        flag = format!("-std={standard}");
        output(paths::tool(wrapper)?.args(STRICT).args([&flag, &file]), folder)?;
    }
    fs::copy(paths::source("tests/programs/open_shmem.c"), folder.join(&file))?;
    output(paths::tool(wrapper)?.args(&STRICT[1..]).args([&flag, &file, "-o", "program"]), folder)?;
    let printed = output(paths::tool("oshrun")?.args(["-np", "2", "./program"]), folder)?;
    ensure(printed == "ok\nok\n", printed)
}

/// The words of an implementation's headers that match `pattern`.
fn declared(prefix: &Path, folder: &Path, pattern: &str) -> Result<BTreeSet<String>> {
    fs::write(folder.join("all.c"), HEADERS)?;
    let text = output(compiler("cc", prefix).args(["-std=c99", "-E", "-P", "-dD", "all.c"]), folder)?;
    let text = Regex::new(r#""[^"\n]*""#)?.replace_all(&text, "");
    Ok(Regex::new(pattern)?.find_iter(&text).map(|found| found.as_str().into()).collect())
}

/// One program, built with each header, prints the constants and layouts.
fn constants_match(peer: &Path, folder: &Path) -> Result {
    let (mut values, own) = (declared(peer, folder, r"\b_?SHMEM_[A-Z_]+\b")?, Regex::new(OWN_CONSTANTS)?);
    if values.contains("SHMEM_TEAM_WORLD") {
        values.extend(["sizeof(shmem_team_t)".into(), "sizeof(shmem_team_config_t)".into()]);
        values.insert("&SHMEM_TEAM_WORLD == &oshmem_team_world && &SHMEM_TEAM_SHARED == &oshmem_team_shared".into());
    }
    values.extend(["sizeof(shmem_ctx_t)".into(), "&SHMEM_CTX_DEFAULT == &oshmem_ctx_default".into()]);
    values.retain(|name| !own.is_match(name));
    let body = String::from_iter(values.iter().map(|value| format!("printf(\"{value}: %ld\\n\", (long)({value}));\n")));
    fs::write(folder.join("print.c"), format!("{HEADERS}#include <stdio.h>\nint main(void) {{\n{body}}}\n"))?;
    let printed = |prefix: &Path| {
        output(compiler("cc", prefix).args(["-O", "print.c", "-o", "print"]), folder)?;
        output(&mut Command::new(folder.join("print")), folder)
    };
    let (ours, theirs) = (printed(&paths::prefix()?)?, printed(peer)?);
    let wrong = Vec::from_iter(ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs));
    ensure(values.len() > 45 && wrong.is_empty(), format!("ours and Open MPI's differ: {wrong:?}"))
}

/// What the peer declares and exports, both of our libraries export, with the same size or prototype.
fn functions_match(peer: &Path, folder: &Path) -> Result {
    let mut theirs = symbols(&peer.join("lib/liboshmem.so"), folder)?;
    let words = declared(peer, folder, r"\w+")?;
    theirs.retain(|name, _| words.contains(name) && !name.ends_with(NOT_PROVIDED));
    for library in ["lib/libmpi.so.40", "lib/libmpi_abi.so.1"] {
        let ours = symbols(&paths::prefix()?.join(library), folder)?;
        let wrong = Vec::from_iter(theirs.iter().filter(|(name, size)| ours.get(*name) != Some(size)));
        ensure(theirs.len() > 1500 && wrong.is_empty(), format!("{library} lacks, or has another size of: {wrong:?}"))?;
    }
    // The compiler refuses a second declaration whose type differs from the first.
    let read = |name| fs::read_to_string(paths::prefix()?.join("include").join(name)).map_err(Into::into);
    let ours = ["shmem.h", "shmemx.h"].map(read).into_iter().collect::<Result<String>>()?;
    let (prototype, other) = (Regex::new(r"(?m)^[\w ]+[ *](\w+)\(.*\);\n")?, Regex::new(OTHER_PROTOTYPES)?);
    let shared = prototype.captures_iter(&ours).filter(|it| theirs.contains_key(&it[1]) && !other.is_match(&it[1]));
    let again = String::from_iter(shared.map(|found| found[0].to_owned()));
    fs::write(folder.join("again.c"), format!("{HEADERS}#define TUTTI_SHMEM_COMPLEX(part) part _Complex\n{again}"))?;
    output(compiler("cc", peer).args(["-std=c99", "-fsyntax-only", "again.c"]), folder).map(drop)
}
