//! Generates the entry points of the functions that have handlers.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tutti_api::{constants, entry_points, handlers, table};

const HANDLERS: &str = "../../crates/capi/src";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HANDLERS}");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpi_abi.so.1");
    // Threads, `atexit` handlers and the launcher's connection outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    let functions = table::functions();
    let implemented = handlers::implemented(&functions, Path::new(HANDLERS))?;
    let text = entry_points::generate(&implemented, &constants::parse(include_str!("constants.txt")));
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("entry_points.rs"), text)
}
