//! A file that is checked before the job, and afterwards is either replaced by a whole one or left alone.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use crate::draft;
use crate::fault::{Fault, Result};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

pub struct Destination {
    what: &'static str,
    /// Absolute, and without links.
    pub path: PathBuf,
}

impl Destination {
    pub fn check(what: &'static str, given: &Path) -> Result<Self> {
        let checked = resolve(given).and_then(|path| {
            check_existing(&path)?;
            draft::check(&path).map(|()| Self { what, path })
        });
        checked.map_err(|error| Fault::usage(cannot_write(what, given, &error).message))
    }

    pub fn replace(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        draft::replace(&self.path, write).map_err(|error| cannot_write(self.what, &self.path, &error))
    }
}

fn cannot_write(what: &str, path: &Path, error: &io::Error) -> Fault {
    Fault::cannot(format_args!("write the {what} to {path:?}"), error)
}

/// Follows links, also to a file that does not exist yet.
fn resolve(given: &Path) -> io::Result<PathBuf> {
    let mut path = path::absolute(given)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name), false) =
            (path.parent(), path.file_name(), path.as_os_str().as_bytes().ends_with(b"/"))
        else {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        };
        match path.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.canonicalize()?.join(name)),
        }
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

fn check_existing(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
        Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a regular file")),
        Ok(_) => {}
    }
    let mut start = Vec::new();
    // A file that cannot be read may still be written.
    let _ = File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    if start == b"\x7fELF" || start.starts_with(b"#!") {
        return Err(io::Error::other("it is a program; the name of the file to write must come first"));
    }
    File::options().write(true).open(path).map(drop)
}
