//! Writes and lists files, with errors that name them.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use crate::Result;
use crate::workspace::target;

/// An empty folder among the build's, which is removed with this value.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new(purpose: &str) -> Result<Self> {
        let path = target()?.join(format!("tmp/{purpose}-{}", process::id()));
        // A killed process of the same number may have left it.
        let _ = fs::remove_dir_all(&path);
        create_folder(&path).map(|()| Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What stays behind only takes up room.
        let _ = fs::remove_dir_all(&self.0);
    }
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| format!("cannot create {}: {error}", path.display()).into())
}

/// Renames a new file into place, so that running jobs keep the old one whole.
pub fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    create_folder(&path.with_file_name(""))?;
    let temporary = path.with_file_name(format!(".tutti-install-{}", process::id()));
    create(&temporary).and_then(|()| fs::rename(&temporary, path)).map_err(|error| {
        // It may never have been created.
        let _ = fs::remove_file(&temporary);
        format!("cannot install {}: {error}", path.display()).into()
    })
}

/// Copies a file, or all that a folder holds. Symbolic links within a folder stay links.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return replace(to, |path| fs::copy(from, path).map(drop));
    }
    for file in list(from)? {
        let destination = to.join(file.strip_prefix(from)?);
        match file.read_link() {
            Ok(link) => replace(&destination, |path| symlink(link, path))?,
            Err(_) => copy(&file, &destination)?,
        }
    }
    Ok(())
}

/// The files and links below a folder, in order.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("cannot read {}: {error}", folder.display()))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() { files.extend(list(&entry.path())?) } else { files.push(entry.path()) }
    }
    files.sort();
    Ok(files)
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
