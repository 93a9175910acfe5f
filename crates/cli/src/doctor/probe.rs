//! Questions that a child answers, because a library or a sandbox may kill the process that asks them.

use std::io;
use std::process::Command;
use std::thread;
use std::time::Duration;

use tutti_params::Params;
use tutti_sys::{cross_memory, process};
use tutti_transport::ucx::{self, Ucx};

use super::child;
use crate::fault::{Fault, Result, answer, describe};
use crate::program::own_path;
use crate::{mpi, substitution};

/// Comes before the answer, since libraries print too.
const MARK: &str = "\ntutti answers: ";
/// What the child reads from its parent.
static BEACON: [u8; 8] = *b"a beacon";

/// A version, or why the thing cannot be used.
pub type Answer = std::result::Result<String, String>;

pub enum Probe {
    Ucx,
    Ucc,
    Pmix,
    /// One of Tutti's own, by its name.
    Library(String),
    /// Cross-process copy, from this address in the parent.
    Copy(usize),
}

impl Probe {
    /// This process then lets its children read it, as ranks let each other.
    pub fn copy() -> Self {
        process::allow_access_from(process::id());
        Self::Copy(BEACON.as_ptr().addr())
    }

    pub fn ask(&self, limit: Duration) -> Answer {
        let mut command = Command::new(own_path().map_err(|fault| fault.message)?);
        command.args(["doctor", "--as-probe"]).args(self.words());
        let ended = child::run(&mut command, limit).map_err(|fate| format!("the process that tried it {fate}"))?;
        match String::from_utf8_lossy(&ended.output).rsplit_once(MARK) {
            Some((_, text)) if ended.is_success => Ok(text.trim_end().into()),
            Some((_, text)) => Err(text.trim_end().into()),
            None => Err(format!("the process that tried it gave no answer\n{}", ended.errors)),
        }
    }

    /// The child's side.
    pub fn answer(words: &[String]) -> Result<u8> {
        let probe = Self::parse(words).ok_or_else(|| Fault::usage("--as-probe is for `tutti doctor` itself"))?;
        // A thread that loads UCX blocks all signals. This one stays open to Ctrl-C.
        let found = thread::spawn(move || probe.attempt()).join().unwrap_or_else(|_| process::exit_now(1));
        let status = i32::from(found.is_err());
        answer(format!("{MARK}{}\n", found.unwrap_or_else(|error| describe(&error))))?;
        // The libraries' destructors have no say in the answer.
        process::exit_now(status)
    }

    fn words(&self) -> Vec<String> {
        match self {
            Self::Ucx => vec!["ucx".into()],
            Self::Ucc => vec!["ucc".into()],
            Self::Pmix => vec!["pmix".into()],
            Self::Library(name) => vec!["library".into(), name.clone()],
            Self::Copy(address) => vec!["copy".into(), address.to_string()],
        }
    }

    fn parse(words: &[String]) -> Option<Self> {
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["ucx"] => Some(Self::Ucx),
            ["ucc"] => Some(Self::Ucc),
            ["pmix"] => Some(Self::Pmix),
            ["library", name] => Some(Self::Library(name.into())),
            ["copy", address] => address.parse().ok().map(Self::Copy),
            _ => None,
        }
    }

    fn attempt(&self) -> io::Result<String> {
        match self {
            Self::Ucx => start_ucx().map_err(|error| io::Error::other(tutti_engine::with_ucx_remedy(&error))),
            Self::Ucc => tutti_coll::ucc_version(),
            // The parent reports mistakes in the parameters.
            Self::Pmix => tutti_boot::pmix_version(&Params::load().unwrap_or_default()),
            Self::Library(name) => {
                mpi::library_version(&substitution::installed(name).map_err(|fault| io::Error::other(fault.message))?)
            }
            Self::Copy(address) => read_beacon(*address).map(|()| String::new()),
        }
    }
}

/// As a rank does, since a UCX that loads may still find no device.
fn start_ucx() -> io::Result<String> {
    std::mem::forget(Ucx::open(0, 2, || {})?);
    ucx::version()
}

#[allow(unsafe_code)]
fn read_beacon(address: usize) -> io::Result<()> {
    let mut copy = [0; BEACON.len()];
    // SAFETY: the length is that of `copy`.
    unsafe { cross_memory::read(std::os::unix::process::parent_id(), address, copy.as_mut_ptr(), copy.len()) }?;
    if copy == BEACON { Ok(()) } else { Err(io::Error::other("the copy has other bytes")) }
}
