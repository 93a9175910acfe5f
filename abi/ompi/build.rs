//! Generates the entry points, the predefined objects, and the `MPIX_` names of the persistent collectives.

#[path = "../common/build.rs"]
mod common;

use std::path::PathBuf;
use std::{env, fs, io};

use tutti_api::constants::{self, Constant};
use tutti_api::fortran_entry::{Abi, modules};
use tutti_api::{entry_points, table};

fn main() -> io::Result<()> {
    common::build("ompi", include_str!("constants.txt"))?;
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("objects.rs"), objects(&constants::parse(include_str!("objects.txt"))))?;
    let handles = constants::parse(concat!(include_str!("objects.txt"), include_str!("fortran-handles.txt")));
    fs::write(folder.join("modules.rs"), modules::generate(Abi::OpenMpi, &handles))?;
    let functions = table::functions();
    let persistent = functions.iter().filter(|it| it.name.ends_with("_init") && it.parameter("info").is_some());
    let collectives = persistent.filter(|it| it.chapter == "collective");
    fs::write(folder.join("aliases.rs"), String::from_iter(collectives.map(entry_points::extension_alias)))
}

fn objects(objects: &[Constant]) -> String {
    let (mut definitions, mut rows) = (String::new(), String::new());
    for Constant { name, c_type, value } in objects {
        let (symbol, fortran) = value.split_once(' ').expect("a symbol and a number");
        let (kind, size) = kind_and_size(c_type);
        let handle = match *name {
            "MPI_LB" | "MPI_UB" => format!("DatatypeHandle::{}.raw()", &name["MPI_".len()..]),
            _ => format!("neutral::{name}"),
        };
        definitions += &format!("#[unsafe(no_mangle)]\npub static {symbol}: Object<{size}> = Object([0; _]);\n");
        rows += &format!(
            "Predefined {{ object: {symbol}.start(), handle: {handle} as u16, null: kind::{kind}::INFO.null, \
             fortran: {fortran} }},\n"
        );
    }
    format!("{definitions}pub const PREDEFINED: &[Predefined] = &[\n{rows}];\n")
}

/// The sizes are those that executables have set aside for their copies.
fn kind_and_size(c_type: &str) -> (&str, usize) {
    match c_type.trim_start_matches("MPI_") {
        "Win" => ("Window", 512),
        kind @ ("Group" | "Info" | "Message" | "Request") => (kind, 256),
        kind @ ("Comm" | "Datatype" | "Session") => (kind, 512),
        kind @ "Errhandler" => (kind, 1024),
        kind @ "File" => (kind, 1536),
        kind @ "Op" => (kind, 2048),
        other => panic!("objects.txt has the unknown type {other}"),
    }
}
