//! Ranks of a launcher that is not ours: Slurm, Hydra, PRRTE, or any other that speaks PMI-1 or PMIx.
//!
//! Such a launcher only numbers the ranks and keeps a store. The ranks do the rest of `mpiexec`'s work themselves: a
//! node's lowest rank sets the node up ([`meeting`]), and each rank watches for a neighbour's end ([`vigil`]).

mod alarm;
mod ancestry;
mod crowding;
mod detect;
mod ending;
mod meeting;
mod pmi;
mod pmix;
mod roll;
mod vigil;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, io};

use tutti_params::Params;
use tutti_sys::process::{self, Pid, stdio};

pub(crate) use self::detect::{expected_protocol, expected_rank};
pub(crate) use self::ending::{at_exit, end_job_if_joined};
pub use self::pmix::version as pmix_version;
pub(crate) use self::roll::Roll;
use crate::board::Board;
use crate::launcher::{BootError, Node};
use crate::protocol::Identity;

/// How long a launcher may take over a request that involves no other rank.
const PATIENCE: Duration = Duration::from_secs(10);

/// A launcher can be greeted only once, and exit handlers need to find it.
static JOINED: OnceLock<Foreign> = OnceLock::new();

/// What PMI-1 and PMIx have in common.
trait Manager: Send + Sync {
    /// The ranks on this node, in ascending order. All ranks must call it.
    fn neighbours(&self, deadline: Deadline) -> io::Result<Vec<u32>>;

    /// For each rank, a number that those of one node share. Only a node's lowest rank asks, after `neighbours`.
    fn places(&self) -> io::Result<Vec<u32>>;

    /// Publishes this rank's one entry.
    fn put(&self, entry: &[u8], deadline: Deadline) -> io::Result<()>;

    /// Returns once the entries of all ranks in `groups` can be read. All ranks must call it.
    fn exchange(&self, groups: &[&[u32]], deadline: Deadline) -> io::Result<()>;

    fn get(&self, owner: u32, deadline: Deadline) -> io::Result<Vec<u8>>;

    /// How the launcher was found to be gone. It is cheap, and may learn of that late.
    fn loss(&self) -> Option<String>;

    /// Brings `loss` up to date.
    fn probe(&self) {}

    /// Whether the launcher ignores the status that `abort` gives it.
    fn drops_status(&self) -> bool {
        false
    }

    /// Asks for the end of the job, and returns whether the launcher has been told.
    fn abort(&self, status: u8) -> bool;

    fn take_leave(&self);
}

/// What a launcher says about a rank before any other has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Greeting {
    rank: u32,
    size: u32,
    app_number: Option<u32>,
    app_size: Option<u32>,
    universe_size: Option<u32>,
}

pub(crate) struct Foreign {
    manager: Box<dyn Manager>,
    greeting: Greeting,
    /// A forked child inherits all this, but is not the rank.
    owner: Pid,
    /// Other ranks may be waiting for this one to finish the meeting.
    is_meeting: AtomicBool,
    neighbourhood: OnceLock<Neighbourhood>,
}

struct Neighbourhood {
    ranks: Vec<u32>,
    roll: Roll,
    alarm: Option<alarm::Alarm>,
    board: Arc<Board>,
}

impl Foreign {
    /// `None` if this process is not one of several ranks. Waits for no other rank.
    pub fn connect() -> Result<Option<&'static Self>, BootError> {
        let Some((manager, greeting)) = detect::greet()? else { return Ok(None) };
        ancestry::launcher().into_iter().for_each(process::allow_access_from);
        // Otherwise progress would show up late, and be lost when another rank's failure ends this one.
        stdio::flush_piped_output_by_line();
        let (is_meeting, neighbourhood) = Default::default();
        Ok(Some(JOINED.get_or_init(|| Self { manager, greeting, owner: process::id(), is_meeting, neighbourhood })))
    }

    /// The facts about the node are not known yet.
    pub fn identity(&self) -> Identity {
        let Greeting { rank, size, app_number, app_size, universe_size } = self.greeting;
        Identity {
            rank,
            size,
            app_number: app_number.unwrap_or(0),
            app_size: app_size.unwrap_or(size),
            universe_size: universe_size.unwrap_or(0).max(size),
            ..Identity::default()
        }
    }

    /// Waits for the other ranks. It must be called only once.
    pub fn meet(&'static self, params: &Params) -> io::Result<Node> {
        self.is_meeting.store(true, SeqCst);
        ending::note_exit_status();
        let (node, neighbourhood) = meeting::attend(&*self.manager, self.greeting, params)?;
        vigil::start(self, self.neighbourhood.get_or_init(|| neighbourhood))?;
        self.is_meeting.store(false, SeqCst);
        Ok(node)
    }

    pub fn loss(&self) -> Option<String> {
        self.manager.loss()
    }

    pub fn probe(&self) {
        self.manager.probe();
    }

    pub fn roll(&self) -> Option<&Roll> {
        self.neighbourhood.get().map(|neighbourhood| &neighbourhood.roll)
    }
}

pub(crate) fn is_joined() -> bool {
    JOINED.get().is_some()
}

impl fmt::Debug for Foreign {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.greeting.fmt(formatter)
    }
}

/// When a rank stops waiting for the others to start.
#[derive(Clone, Copy, Debug)]
struct Deadline {
    seconds: u32,
    at: Option<Instant>,
}

impl Deadline {
    fn new(params: &Params) -> Self {
        let seconds = params.join_timeout;
        Self { seconds, at: (seconds != 0).then(|| Instant::now() + Duration::from_secs(seconds.into())) }
    }

    /// Never zero, which sockets take for "no limit".
    fn left(self) -> Option<Duration> {
        self.at.map(|at| at.saturating_duration_since(Instant::now()).max(Duration::from_millis(1)))
    }

    fn has_passed(self) -> bool {
        self.at.is_some_and(|at| Instant::now() >= at)
    }

    fn missed(self, awaited: &str) -> io::Error {
        io::Error::new(io::ErrorKind::TimedOut, format!("waited {} s (join_timeout) for {awaited}", self.seconds))
    }
}

const ALL_RANKS: &str = "the other ranks to start MPI; one may have ended before it did";

fn malformed(what: impl fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("{what} makes no sense"))
}
