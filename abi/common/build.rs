//! What every ABI crate's build script does.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tutti_api::{abi, constants, entry_points, fortran_entry, handlers, table};

const HANDLERS: &str = "../../crates/capi/src";

/// Sets the soname, and generates the constants and the entry points of the functions that have handlers.
pub fn build(name: &str, own_constants: &str) -> io::Result<()> {
    let abi = abi::named(name).expect("api/src/abi.rs lists every ABI");
    println!("cargo::rerun-if-changed={HANDLERS}");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{}", abi.core);
    // Threads, `atexit` handlers and the launcher's connection outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    let mut functions = table::functions();
    if abi.is_older {
        functions.extend(table::older_functions());
    }
    let implemented = handlers::implemented(&functions, Path::new(HANDLERS))?;
    let own = constants::parse(own_constants);
    let neutral = constants::parse(include_str!("../standard/constants.txt"));
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let classes = own.iter().map(|it| it.name).filter(|&name| name.contains("_ERR_"));
    let classes = classes.filter(|&name| neutral.iter().all(|it| it.name != name));
    let classes = String::from_iter(classes.map(|name| format!("({name}, {name:?}), ")));
    let classes = format!("pub const CLASSES: &[(i32, &str)] = &[{classes}];\n");
    fs::write(folder.join("own.rs"), constants::as_rust(&own) + &classes)?;
    fs::write(folder.join("neutral.rs"), constants::as_rust(&neutral))?;
    fs::write(folder.join("fortran.rs"), fortran_entry::generate(&implemented, &own, fortran_entry::Abi::named(name)))?;
    let short = handlers::with_short_path(Path::new(HANDLERS))?;
    fs::write(folder.join("entry_points.rs"), entry_points::generate(&implemented, &own, &short))
}
