//! Replaces a file with a whole new one, or leaves it alone. The new one is written beside it first, as a *draft*.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Finds out before a long run whether [`replace`] will be allowed to write.
pub fn check(path: &Path) -> io::Result<()> {
    fs::remove_file(create(path)?.0)
}

/// `path` must not be a link. The new file has the mode of the old one.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let (draft, file) = create(path)?;
    let finish = || {
        if let Ok(old) = path.metadata() {
            // Some file systems have no modes to keep.
            let _ = file.set_permissions(old.permissions());
        }
        let mut out = BufWriter::with_capacity(1 << 16, &file);
        write(&mut out)?;
        out.flush()?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    // The first error is the one to tell.
    finish().inspect_err(|_| _ = fs::remove_file(&draft))
}

fn create(path: &Path) -> io::Result<(PathBuf, File)> {
    let draft = path.with_file_name(format!(".tutti-draft-{:016x}", tutti_sys::process::random()));
    File::create_new(&draft).map(|file| (draft, file))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_file_is_replaced_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
        let state = || {
            let (files, mode) = (fs::read_dir(folder.path()).unwrap().count(), path.metadata().unwrap().permissions());
            (files, mode.mode() & 0o777, fs::read_to_string(&path).unwrap())
        };

        check(&path).unwrap();
        replace(&path, |out| out.write_all(b"half").and(Err(io::ErrorKind::StorageFull.into()))).unwrap_err();
        assert_eq!(state(), (1, 0o640, "old".into()));
        replace(&path, |out| out.write_all(b"new")).unwrap();
        assert_eq!(state(), (1, 0o640, "new".into()));
    }
}
