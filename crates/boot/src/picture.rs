//! What a rank tells about its waits. It gives facts; `mpiexec` puts them into words.
//!
//! A *peer* is a rank of the job. A *rank* in a [`Transfer`] is one of its communicator.

use std::os::unix::ffi::OsStrExt;
use std::panic::Location;
use std::path::{self, Path};

use tutti_sys::stack;

use crate::fields::records;

/// The status of a job that has deadlocked.
pub const DEADLOCK_STATUS: u8 = 1;

records! {
    /// A rank's claim that only another rank can make it go on.
    pub struct Standstill {
        /// Differs from that of any earlier claim if the rank has done something in between.
        pub epoch: u64,
        /// Packets so far, on the transports that can have some in flight.
        pub sent: u64,
        pub received: u64,
    }

    pub struct Picture {
        /// One for each thread that waits in MPI.
        pub waits: Vec<Wait>,
        /// How many more threads may call MPI.
        pub other_threads: u32,
        pub collectives_begun: Vec<Tally>,
        pub eager_limit: u64,
        /// Whether `--check` makes every send wait for its receive.
        pub synchronises_sends: bool,
    }

    pub struct Tally {
        pub comm_key: u64,
        pub count: i32,
    }

    pub struct Wait {
        pub call: String,
        /// Innermost first.
        pub callers: Vec<Place>,
        /// The call is one that returns at once, such as `MPI_Test`.
        pub is_polling: bool,
        /// What it waits on, if that is no transfer.
        pub object: String,
        /// Who must act on the object, if that is known.
        pub peers: Vec<Run>,
        pub transfers: Vec<Transfer>,
        pub transfers_left_out: u32,
    }

    pub struct Transfer {
        /// The nonblocking call that began it, if one did.
        pub origin: String,
        pub is_send: bool,
        /// `None` for any source.
        pub peer: Option<u32>,
        pub rank: Option<i32>,
        pub tag: Option<i32>,
        pub bytes: u64,
        /// Empty for a communicator that has no handle.
        pub comm: String,
        /// Present if it is a step of a collective, whose number on the communicator is then the tag.
        pub collective: Option<Collective>,
        /// A message that has arrived, and that a receive would take but for one of source, tag and communicator.
        pub near_miss: Option<NearMiss>,
    }

    pub struct Collective {
        /// Equal on all members, and on no other rank. Nonblocking calls are counted apart, and have the lowest bit set.
        pub comm_key: u64,
        /// Empty if they are unknown or too scattered, or if the collective has no number.
        pub members: Vec<Run>,
    }

    pub struct NearMiss {
        pub peer: u32,
        pub tag: i32,
        /// Present if it is another one than the receive's.
        pub comm: Option<String>,
    }

    /// Consecutive peers.
    pub struct Run {
        pub first: u32,
        pub count: u32,
    }

    /// An address in a program or library, before relocation.
    pub struct Place {
        pub file: String,
        pub address: u64,
    }

    /// One rank, as `mpiexec` sees it.
    pub struct Sighting {
        pub has_ended: bool,
        pub has_opened_mpi: bool,
        pub is_mpi_open: bool,
        pub is_shmem_open: bool,
        /// As `ps` shows it.
        pub state: Option<char>,
        /// `None` if it has not answered.
        pub picture: Option<Picture>,
    }

    pub struct Survey {
        pub is_deadlock: bool,
        pub ranks: Vec<Sighting>,
    }
}

impl Picture {
    /// Gives up details, to fit into a message.
    pub(crate) fn shorten(&mut self) {
        if self.waits.iter().any(|wait| wait.callers.len() > 1) {
            self.waits.iter_mut().for_each(|wait| wait.callers.truncate(1));
        } else if self.waits.pop().is_some() {
            self.other_threads += 1;
        } else {
            self.collectives_begun.clear();
        }
    }
}

impl Run {
    pub fn list(peers: impl Iterator<Item = u32>) -> Vec<Self> {
        let mut peers: Vec<_> = peers.collect();
        peers.sort_unstable();
        peers.chunk_by(|a, b| a + 1 == *b).map(|run| Self { first: run[0], count: run.len() as u32 }).collect()
    }

    pub fn peers(&self) -> impl Iterator<Item = u32> + use<> {
        self.first..self.first.saturating_add(self.count)
    }
}

impl Place {
    /// A place that needs no debug information. It has the address 0, at which there is never code.
    pub fn in_source(line: &Location<'_>) -> Self {
        Self { file: format!("{}:{}", line.file(), line.line()), address: 0 }
    }

    /// Such as "src/main.rs:41", for a place from [`Place::in_source`].
    pub fn source_line(&self) -> Option<&str> {
        (self.address == 0 && !self.file.is_empty()).then_some(&self.file)
    }

    /// For an address in this process.
    pub fn of(address: usize) -> Self {
        let mut place = Self { file: String::new(), address: address as u64 };
        stack::locate(address, |file, address| {
            let file = match file {
                b"" => std::env::current_exe(),
                _ => path::absolute(Path::new(std::ffi::OsStr::from_bytes(file))),
            };
            place = Self { file: file.unwrap_or_default().to_string_lossy().into_owned(), address: address as u64 };
        });
        place
    }
}
