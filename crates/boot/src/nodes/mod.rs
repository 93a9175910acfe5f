//! What the ranks of a job on several nodes know of each other. Start-up exchanges one [`NodeRecord`] for each node.

mod directory;
mod doors;
pub mod handshake;
mod interfaces;
mod record;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::{fmt, io};

use hmac::{Hmac, Mac};
use sha2::Sha256;

pub use directory::Directory;
pub use doors::Doors;
pub use interfaces::{in_order_of_promise, own_addresses};
pub use record::{Address, NodeRecord};

/// One rank's means to reach those on other nodes.
#[derive(Debug)]
pub struct Cluster {
    pub directory: Arc<Directory>,
    /// A listening TCP socket, on the port that the directory gives for this rank.
    pub listener: OwnedFd,
}

impl Cluster {
    pub(crate) fn take(descriptors: &mut Vec<OwnedFd>) -> io::Result<Self> {
        take_directory(descriptors).map(|(directory, listener)| Self { directory, listener })
    }
}

/// What a rank of a simulated job has in place of a [`Cluster`].
#[derive(Debug)]
pub struct Simulated {
    /// Its nodes are the simulated hosts that have ranks. They have names, but no addresses.
    pub directory: Arc<Directory>,
    /// The scheduler's.
    pub descriptor: OwnedFd,
}

impl Simulated {
    pub(crate) fn take(descriptors: &mut Vec<OwnedFd>) -> io::Result<Self> {
        take_directory(descriptors).map(|(directory, descriptor)| Self { directory, descriptor })
    }
}

/// The last two of the descriptors that a rank is welcomed with: the directory, and the way to the others.
fn take_directory(descriptors: &mut Vec<OwnedFd>) -> io::Result<(Arc<Directory>, OwnedFd)> {
    let (way, directory) = descriptors.pop().zip(descriptors.pop()).ok_or(io::ErrorKind::InvalidData)?;
    Ok((Directory::open(directory.as_fd())?.into(), way))
}

/// What every connection of a job proves that it knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Secret(pub [u8; 32]);

impl Secret {
    /// HMAC-SHA-256 of the parts, one after the other.
    pub fn proof(&self, parts: &[&[u8]]) -> [u8; 32] {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes keys of any length");
        parts.iter().fold(mac, Mac::chain_update).finalize().into_bytes().into()
    }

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
