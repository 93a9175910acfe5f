#[path = "../common/build.rs"]
mod common;

use std::path::PathBuf;
use std::{env, fs, io};

use tutti_api::constants;
use tutti_api::fortran_entry::{Abi, modules};

const CONSTANTS: &str = include_str!("constants.txt");

fn main() -> io::Result<()> {
    common::build("mpich", CONSTANTS)?;
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("modules.rs"), modules::generate(Abi::Mpich, &constants::parse(CONSTANTS)))
}
