//! What the ranks of a job on several nodes know of each other. Start-up exchanges one [`NodeRecord`] for each node.

mod directory;
mod doors;
pub mod handshake;
mod interfaces;
mod record;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::{env, fmt, io};

use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::protocol::SIMULATED_VARIABLE;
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
    /// From the last two of the descriptors that a rank is welcomed with: the directory, and its listener.
    pub(crate) fn take(descriptors: &mut Vec<OwnedFd>) -> io::Result<Self> {
        let listener = descriptors.pop().ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { directory: take_directory(descriptors)?, listener })
    }
}

/// What a rank of a simulated job has in place of a [`Cluster`].
#[derive(Debug)]
pub struct Simulated {
    /// Its nodes are the simulated hosts that have ranks. They have names, but no addresses.
    pub directory: Arc<Directory>,
    /// The memory behind all buffers of `SMPI_SHARED_MALLOC`.
    pub fold: OwnedFd,
    /// Of this machine, in flop/s.
    pub host_speed: f64,
}

impl Simulated {
    pub const FOLD_BYTES: usize = 1 << 30;

    /// From the last two of the descriptors that a rank is welcomed with, and its environment.
    pub(crate) fn take(descriptors: &mut Vec<OwnedFd>) -> io::Result<Self> {
        let fold = descriptors.pop().ok_or(io::ErrorKind::InvalidData)?;
        let speed = env::var(SIMULATED_VARIABLE).ok().and_then(|speed| speed.parse().ok());
        Ok(Self { directory: take_directory(descriptors)?, fold, host_speed: speed.unwrap_or(0.0) })
    }
}

fn take_directory(descriptors: &mut Vec<OwnedFd>) -> io::Result<Arc<Directory>> {
    Ok(Directory::open(descriptors.pop().ok_or(io::ErrorKind::InvalidData)?.as_fd())?.into())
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
