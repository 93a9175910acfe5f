//! What the ranks of a job on several nodes know of each other. Start-up exchanges one [`NodeRecord`] for each node.

mod directory;
mod doors;
mod interfaces;
mod record;

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::{fmt, io};

pub use directory::Directory;
pub use doors::Doors;
pub use record::{Address, NodeRecord};

/// One rank's means to reach those on other nodes.
#[derive(Debug)]
pub struct Cluster {
    pub directory: Arc<Directory>,
    /// A listening TCP socket, on the port that the directory gives for this rank.
    pub listener: OwnedFd,
}

/// What every connection of a job proves that it knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Secret(pub [u8; 32]);

impl Secret {
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 32];
        // SAFETY: the length is that of `bytes`. The kernel fills up to 256 bytes whole or not at all.
        let filled = unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), 0) };
        if filled < 0 { Err(io::Error::last_os_error()) } else { Ok(Self(bytes)) }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
