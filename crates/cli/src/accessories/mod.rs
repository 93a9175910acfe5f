//! `tutti accessories DIR`: the files of an install that follow from this command's own definitions.
//! They are its other names, the man pages and the shell completions.

mod bash;
mod fish;
mod man;
mod usages;
mod zsh;

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use crate::fault::{Fault, Result};
use crate::names;

/// `tutti` is clap's description of the command.
pub fn write(tutti: clap::Command, prefix: &Path) -> Result<u8> {
    let put = |path: String, text: String| create(&prefix.join(path), |path| fs::write(path, text));
    for (name, _) in names::all() {
        create(&prefix.join("bin").join(name), |path| symlink("tutti", path))?;
    }
    for usage in usages::all(tutti) {
        for member in usage.family() {
            put(format!("share/man/man1/{}.1", man::title(member)), man::page(member))?;
        }
        // A wrapper's flags are nearly all its compiler's, which we do not know.
        if usage.starts_program || !usage.subcommands.is_empty() {
            let name = &usage.command;
            put(format!("share/bash-completion/completions/{name}"), bash::script(&usage))?;
            put(format!("share/zsh/site-functions/_{name}"), zsh::script(&usage))?;
            put(format!("share/fish/vendor_completions.d/{name}.fish"), fish::script(&usage))?;
        }
    }
    Ok(0)
}

fn create(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let made = fs::create_dir_all(path.with_file_name("")).and_then(|()| make(path));
    made.map_err(|error| Fault::cannot(format_args!("write {path:?}"), &error))
}

/// The shell function that completes a command, such as `_tutti_sim`.
fn function(command: &str) -> String {
    format!("_{}", command.replace(' ', "_"))
}
