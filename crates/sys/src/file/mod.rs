//! An open file, read and written at explicit offsets.

mod apart;
mod strided;

use std::fs::{File, OpenOptions};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use self::strided::Extent;
use crate::call::{checked, retrying};

/// The magic numbers of ext2 to ext4, XFS, Btrfs, F2FS, tmpfs and overlayfs.
const LOCAL_FILE_SYSTEMS: [u32; 6] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];

pub struct Disk {
    file: File,
    is_local: bool,
    is_cached_apart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Creation {
    Never,
    IfMissing { permissions: u32 },
    Exclusive { permissions: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rights {
    Read,
    Write,
    Both,
}

impl Disk {
    pub fn open(path: &Path, rights: Rights, creation: Creation) -> io::Result<Self> {
        let (flags, permissions) = match creation {
            Creation::Never => (0, 0),
            Creation::IfMissing { permissions } => (libc::O_CREAT, permissions),
            Creation::Exclusive { permissions } => (libc::O_CREAT | libc::O_EXCL, permissions),
        };
        let mut options = OpenOptions::new();
        // Without `O_NONBLOCK`, opening a named pipe would wait for its other end.
        options.write(rights != Rights::Read).custom_flags(flags | libc::O_NONBLOCK).mode(permissions);
        // Mapping a file takes the right to read it, so a writer asks for that too.
        let file = match options.read(true).open(path) {
            Err(error) if rights == Rights::Write && error.kind() == io::ErrorKind::PermissionDenied => {
                options.read(false).open(path)?
            }
            opened => opened?,
        };
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        let is_local = kind.is_file() && file_system(&file).is_some_and(|it| LOCAL_FILE_SYSTEMS.contains(&it));
        Ok(Self { file, is_local, is_cached_apart: false })
    }

    /// Whether every process that has the file open shares one cache of it.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    pub fn size(&self) -> io::Result<u64> {
        self.refresh_size();
        Ok(self.file.metadata()?.len())
    }

    pub fn resize(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    /// Reserves storage for the first `size` bytes, and keeps what they hold.
    pub fn allocate(&self, size: u64) -> io::Result<()> {
        loop {
            // SAFETY: the call touches no memory.
            match if size == 0 { 0 } else { unsafe { libc::posix_fallocate(self.file.as_raw_fd(), 0, size as _) } } {
                0 => return Ok(()),
                libc::EINTR => {}
                code => return Err(io::Error::from_raw_os_error(code)),
            }
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        // A device such as /dev/null has nothing to store.
        self.file
            .sync_data()
            .or_else(|error| if error.raw_os_error() == Some(libc::EINVAL) { Ok(()) } else { Err(error) })
    }

    /// Unlike dropping it, this reports the errors that a network file system has held back.
    pub fn close(self) -> io::Result<()> {
        // SAFETY: the descriptor is this value's own.
        checked(unsafe { libc::close(self.file.into_raw_fd()) }).map(drop)
    }

    /// Gives the bytes read, which are fewer than asked only at the end of the file.
    ///
    /// # Safety
    /// `to` is writable for the extent's length.
    pub unsafe fn read(&self, Extent { offset, len }: Extent, to: *mut u8) -> io::Result<usize> {
        // SAFETY: the caller's promise.
        repeat(len, |done| unsafe {
            libc::pread(self.file.as_raw_fd(), to.add(done).cast(), len - done, (offset + done) as _)
        })
    }

    /// Goes on after a short write, so that the error says what stopped it.
    ///
    /// # Safety
    /// `from` is readable for the extent's length.
    pub unsafe fn write(&self, Extent { offset, len }: Extent, from: *const u8) -> io::Result<()> {
        // SAFETY: the caller's promise.
        let written = repeat(len, |done| unsafe {
            libc::pwrite(self.file.as_raw_fd(), from.add(done).cast(), len - done, (offset + done) as _)
        })?;
        if written == len { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
    }
}

/// Makes a system call until it has moved `len` bytes, or moves none.
fn repeat(len: usize, mut call: impl FnMut(usize) -> isize) -> io::Result<usize> {
    let mut done = 0;
    while done < len {
        match retrying(|| call(done))? {
            0 => break,
            moved => done += moved as usize,
        }
    }
    Ok(done)
}

/// Gives its magic number.
fn file_system(file: &File) -> Option<u32> {
    let mut facts = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the call fills `facts` if it succeeds.
    unsafe { (libc::fstatfs(file.as_raw_fd(), facts.as_mut_ptr()) == 0).then(|| facts.assume_init().f_type as u32) }
}
