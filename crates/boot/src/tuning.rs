//! Finds a node's tuning file.
//!
//! Whoever sets a node up reads it once, and posts it on the [`Board`](crate::board::Board). So the ranks of a node
//! agree, whatever their homes and however the file changes. Nothing in it acts between nodes.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tutti_params::tuning::Tuning;
use tutti_params::{Params, config_folder, read_text};

/// Where `tutti tune` writes. Hosts of different kinds may share a home, so each kind has its own file.
pub fn default_path() -> Option<PathBuf> {
    Some(default_folder()?.join(file_name(&tutti_sys::machine::description())))
}

/// The file that `tuning_file` names, if it names one.
pub fn named_path(params: &Params) -> Option<&Path> {
    let is_keyword = ["", "auto", "none"].iter().any(|word| params.tuning_file.eq_ignore_ascii_case(word));
    (!is_keyword).then(|| Path::new(&params.tuning_file))
}

/// Tuning changes only speed, so a file that cannot be used is a reason to `warn` and no more.
pub fn find(params: &Params, warn: impl FnOnce(&str)) -> Option<Tuning> {
    let named = named_path(params);
    let path = match named {
        Some(path) => path.into(),
        None if params.tuning_file.eq_ignore_ascii_case("none") => return None,
        // Most users have no file, and this finds that out without describing the machine.
        None => default_folder().filter(|folder| folder.is_dir()).and_then(|_| default_path())?,
    };
    let tuning = match read_text(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => return None,
        text => understand(text, &path),
    };
    let complain = |flaw: &String| {
        let host = tutti_sys::process::host_name();
        warn(&format!(
            "warning: ignoring the tuning file {path:?} on {host}: {flaw}\n  \
             Correct it, or remove it and run `tutti tune`. `--mca tuning_file none` reads no file."
        ));
    };
    tuning.inspect_err(complain).ok()
}

/// Takes what [`read_text`] has given for `path`. The error says why this machine cannot use it.
pub fn understand(text: io::Result<String>, path: &Path) -> Result<Tuning, String> {
    let text = text.map_err(|error| error.to_string().split(" (os error").next().unwrap_or_default().to_owned())?;
    let tuning = Tuning::parse(&text, path)?;
    let machine = tutti_sys::machine::description();
    if !tuning.suits(&machine) {
        return Err(format!("it is for another machine, {:?}, and this is {machine:?}", tuning.machine));
    }
    Ok(tuning)
}

fn default_folder() -> Option<PathBuf> {
    Some(config_folder(std::env::var_os("XDG_CONFIG_HOME"), std::env::var_os("HOME"))?.join("tuning"))
}

fn file_name(machine: &str) -> String {
    let words = machine.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase() + ".conf"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_machine_gives_a_plain_file_name() {
        let name = super::file_name("Intel(R) Xeon(R) E5/2 @ 2.40GHz, 56 CPUs");
        assert_eq!(name, "intel-r-xeon-r-e5-2-2-40ghz-56-cpus.conf");
    }
}
