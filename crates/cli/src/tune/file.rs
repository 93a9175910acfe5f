//! Where the tuning goes. A job that starts meanwhile reads all of the old file or all of the new one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tutti_boot::tuning;
use tutti_params::{Params, read_text};

use crate::draft;
use crate::fault::{Fault, Result};

/// `None` for standard output.
pub fn choose(output: Option<&Path>) -> Result<Option<PathBuf>> {
    let params = Params::load()?;
    let path = match output.or(tuning::named_path(&params)) {
        Some(path) if path == Path::new("-") => return Ok(None),
        Some(path) => path.into(),
        None => {
            let path = tuning::default_path().ok_or(Fault::usage("HOME is not set; name a file with -o FILE"))?;
            path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| unwritable(&path, &error))?;
            path
        }
    };
    // A link stays a link.
    Ok(Some(if path.is_symlink() { path.canonicalize().map_err(|error| unwritable(&path, &error))? } else { path }))
}

/// Finds the obstacles before the measuring, and not after it.
pub fn check(path: &Path) -> Result<()> {
    check_replaceable(path)?;
    draft::check(path).map_err(|error| unwritable(path, &error))
}

pub fn replace(path: &Path, text: &str) -> Result<()> {
    check_replaceable(path)?;
    draft::replace(path, |out| out.write_all(text.as_bytes())).map_err(|error| unwritable(path, &error))
}

/// Anything but an empty file or this machine's tuning may be somebody's only copy of something.
fn check_replaceable(path: &Path) -> Result<()> {
    let flaw = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(unwritable(path, &error)),
        Ok(found) if !found.is_file() => "it is not a plain file".into(),
        Ok(found) if found.len() == 0 => return Ok(()),
        Ok(_) => match tuning::understand(read_text(path), path) {
            Ok(_) => return Ok(()),
            Err(flaw) => flaw,
        },
    };
    Err(Fault::usage(format!("not replacing {path:?}: {flaw}\n  Move it away, or name another file with -o FILE.")))
}

fn unwritable(path: &Path, error: &io::Error) -> Fault {
    Fault::cannot(format_args!("write {path:?}"), error)
}
