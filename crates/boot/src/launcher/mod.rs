//! A rank's link to whatever started it.

mod error;
mod mpiexec;

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::{env, io};

use tutti_params::Params;
use tutti_params::tuning::Tuning;
use tutti_sys::memory::memfd;
use tutti_sys::process::{self, Pid, stdio};
use tutti_sys::socket::Connection;
use tutti_sys::topology::usable_cpu_count;

pub use self::error::BootError;
use crate::board::{Board, Phase};
use crate::crash::{self, Reporter};
use crate::deputy;
use crate::foreign::{self, Foreign};
use crate::naming::Errand;
use crate::nodes::{Cluster, Directory, Simulated};
use crate::protocol::{Identity, Message, RANK_VARIABLE, SOCKET_VARIABLE, new_job_number};
use crate::spawn::{Reply, Request};

/// Who this process is in its job. There is one for each process, and it lasts until the process ends.
#[derive(Debug)]
pub struct Launcher {
    identity: Identity,
    starter: Starter,
    node: OnceLock<Result<Node, String>>,
    records: Option<OwnedFd>,
    parents_greeting: Option<Vec<u64>>,
    simulation: Option<Simulated>,
    /// A forked child inherits all this, but is not the rank.
    owner: Pid,
}

#[derive(Debug)]
enum Starter {
    /// The process is a singleton.
    Nobody,
    Mpiexec(Connection),
    /// It speaks PMI-1 or PMIx.
    Foreign(&'static Foreign),
}

/// What the ranks of a node have in common.
#[derive(Debug)]
pub(crate) struct Node {
    pub job: u32,
    pub segment: OwnedFd,
    pub board: Arc<Board>,
    pub is_crowded: bool,
    pub cluster: Option<Cluster>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// That of Tutti's `mpiexec`.
    Own,
    Pmi,
    Pmix,
}

/// Ours counts first: it may run inside another launcher, and it sets the others' variables for scripts.
fn mpiexecs_socket() -> Option<String> {
    env::var(SOCKET_VARIABLE).ok().filter(|socket| !socket.is_empty())
}

impl Launcher {
    /// Asks the launcher, or makes a job of one rank if there is none. Waits for no other rank.
    pub fn connect() -> Result<Self, BootError> {
        match mpiexecs_socket() {
            Some(socket) => mpiexec::join(&socket),
            None => match Foreign::connect()? {
                Some(foreign) => Ok(Self::new(foreign.identity(), Starter::Foreign(foreign), None)),
                None => Self::singleton(),
            },
        }
    }

    /// How this process would reach its launcher, as far as that can be told without connecting. `None` if it has none.
    pub fn expected_protocol() -> Result<Option<Protocol>, BootError> {
        mpiexecs_socket().map_or_else(foreign::expected_protocol, |_| Ok(Some(Protocol::Own)))
    }

    /// The rank that this process will turn out to be, as far as that can be told without connecting.
    pub fn expected_rank() -> u32 {
        env::var(RANK_VARIABLE).ok().and_then(|rank| rank.parse().ok()).or_else(foreign::expected_rank).unwrap_or(0)
    }

    /// Must succeed before anything about the node or the job's number is asked. Under a foreign launcher, the first
    /// call waits for the other ranks.
    pub fn meet(&self, params: &Params) -> Result<(), &str> {
        let Starter::Foreign(foreign) = self.starter else { return Ok(()) };
        let met = self.node.get_or_init(|| foreign.meet(params).map_err(|error| error.to_string()));
        met.as_ref().map(drop).map_err(String::as_str)
    }

    /// Random, and never zero.
    pub fn job(&self) -> u32 {
        self.node().job
    }

    pub fn rank(&self) -> u32 {
        self.identity.rank
    }

    pub fn size(&self) -> u32 {
        self.identity.size
    }

    /// Which of the programs on `mpiexec`'s command line this rank runs.
    pub fn app_number(&self) -> u32 {
        self.identity.app_number
    }

    pub fn universe_size(&self) -> u32 {
        self.identity.universe_size
    }

    pub fn is_singleton(&self) -> bool {
        matches!(self.starter, Starter::Nobody)
    }

    /// The number by which `mpiexec` calls this job, if it was spawned.
    pub fn spawn_number(&self) -> Option<u32> {
        Some(self.identity.spawn).filter(|&number| number != 0)
    }

    /// What the group that spawned this job has to tell it.
    pub fn parents_greeting(&self) -> Option<&[u64]> {
        self.parents_greeting.as_deref()
    }

    /// Asks `mpiexec` for a new job. A rank that has none starts one for that, and at exit calls `hang_up` before it
    /// waits for its children, so that they do not wait for it in turn.
    pub fn spawn(&self, request: &Request, hang_up: fn()) -> io::Result<Reply> {
        tutti_sys::fault::step("asking for processes")?;
        self.mpiexec().map_or_else(|| deputy::spawn(request, hang_up), |mpiexec| request.send(mpiexec))
    }

    /// Asks `mpiexec` about a published name, if there is one to ask.
    pub fn ask_about_name(&self, errand: Errand) -> io::Result<Option<OsString>> {
        self.mpiexec().filter(|_| !self.is_forked_child()).map_or(Ok(None), |mpiexec| errand.ask(mpiexec))
    }

    /// The keys and values of `MPI_INFO_ENV` that describe how this process was started.
    pub fn start_facts(&self) -> Vec<(&'static str, String)> {
        let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned());
        let facts = [
            ("command", words.next().unwrap_or_default()),
            ("argv", words.collect::<Vec<_>>().join(" ")),
            ("maxprocs", self.identity.app_size.to_string()),
            ("host", self.host_name()),
            ("arch", env::consts::ARCH.into()),
            ("wdir", env::current_dir().unwrap_or_default().to_string_lossy().into_owned()),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Whether the node's ranks outnumber the CPUs that they may use.
    pub fn is_crowded(&self) -> bool {
        self.node().is_crowded
    }

    /// The same on all ranks of this node, for as long as they run.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.node().board.tuning()
    }

    /// `None` if the job has one node, or is simulated.
    pub fn cluster(&self) -> Option<&Cluster> {
        self.node().cluster.as_ref()
    }

    pub fn simulation(&self) -> Option<&Simulated> {
        self.simulation.as_ref()
    }

    /// Of the real or the simulated nodes.
    pub fn directory(&self) -> Option<&Arc<Directory>> {
        self.simulation().map(|simulation| &simulation.directory).or_else(|| Some(&self.cluster()?.directory))
    }

    /// Of the real or the simulated host.
    pub fn host_name(&self) -> String {
        let simulated = |Simulated { directory, .. }: &Simulated| directory.record(directory.node_of(self.rank())).host;
        self.simulation().map_or_else(process::host_name, simulated)
    }

    /// Memory that the node's ranks share. It is empty until one of them sizes it.
    pub fn segment(&self) -> BorrowedFd<'_> {
        self.node().segment.as_fd()
    }

    /// Memory for the records of all ranks, if `mpiexec` wants a profile or a trace.
    pub fn records(&self) -> Option<BorrowedFd<'_>> {
        self.records.as_ref().map(AsFd::as_fd)
    }

    /// Whether this is a forked child of the rank, which must not communicate.
    pub fn is_forked_child(&self) -> bool {
        process::id() != self.owner
    }

    /// A rank that ends while it is in MPI fails the job.
    pub fn set_in_mpi(&self, is_in_mpi: bool) {
        if !self.is_forked_child() {
            deputy::set_in_mpi(is_in_mpi);
            self.node().board.set_phase(self.rank(), if is_in_mpi { Phase::InMpi } else { Phase::AfterMpi });
        }
    }

    /// Only changes which call a rank that ends is said to have skipped. The rank must be in MPI.
    pub fn set_in_shmem(&self, is_in_shmem: bool) {
        if !self.is_forked_child() {
            self.node().board.set_phase(self.rank(), if is_in_shmem { Phase::InShmem } else { Phase::InMpi });
        }
    }

    #[inline]
    pub fn has_ended(&self, rank: u32) -> bool {
        self.node().board.has_ended(rank)
    }

    #[inline]
    pub fn ended_count(&self) -> u32 {
        self.node().board.ended_count()
    }

    /// Whether the launcher is known to be gone. Costs at most one system call.
    pub fn is_lost(&self) -> bool {
        self.mpiexec().is_some_and(Connection::is_closed) || self.sign_of_loss().is_some()
    }

    /// How a foreign launcher was found to be gone.
    pub fn sign_of_loss(&self) -> Option<String> {
        if let Starter::Foreign(foreign) = self.starter { foreign.loss() } else { None }
    }

    /// Whether the launcher is gone, which may take a round trip to find out. A teardown asks this.
    pub fn probe_loss(&self) -> bool {
        if let Starter::Foreign(foreign) = self.starter
            && !self.is_forked_child()
        {
            foreign.probe();
        }
        self.is_lost()
    }

    /// Lets the job go on, and keeps it from ending with status 0. Without `mpiexec`, this process's status says so.
    pub fn fail_at_end(&self) {
        if self.mpiexec().is_none_or(|mpiexec| Message::Finding.send(mpiexec, &[]).is_err()) {
            process::fail_at_exit();
        }
    }

    /// The number of the latest question, which a waiting rank meets with [`Message::Answer`].
    pub fn question(&self) -> &AtomicU32 {
        self.node().board.question()
    }

    /// For a singleton, which has nobody else to ask it.
    pub fn ask_itself(&self) {
        self.question().fetch_add(1, Ordering::Release);
    }

    /// Sends `message` to `mpiexec`, if there is one.
    pub fn tell(&self, mut message: Message) {
        if let Some(mpiexec) = self.mpiexec() {
            message.shorten();
            // Waits notice a lost `mpiexec` by themselves.
            let _ = message.send(mpiexec, &[]);
        }
    }

    /// The same, for a message that must not be lost.
    pub fn try_tell(&self, message: &Message) -> io::Result<()> {
        self.mpiexec().into_iter().try_for_each(|mpiexec| message.send(mpiexec, &[]))
    }

    /// From now on a rank's crash is reported, unless the program handles the signal itself.
    pub fn report_crashes(&'static self) {
        match &self.starter {
            Starter::Nobody => {}
            Starter::Mpiexec(connection) => crash::report_to(Reporter::Mpiexec(connection), self.host_name()),
            Starter::Foreign(foreign) => {
                if let Some(roll) = foreign.roll() {
                    crash::report_to(Reporter::command(self.rank(), roll), self.host_name());
                }
            }
        }
    }

    /// Ends the job, and makes `code` the status of the launcher.
    pub fn abort(&self, code: i32) -> ! {
        if !self.is_forked_child() {
            stdio::flush_output();
            // Flushing the other streams can block, so it needs an `mpiexec` that will end us if it does.
            if self.mpiexec().is_some_and(|mpiexec| Message::Abort { code }.send(mpiexec, &[]).is_ok()) {
                stdio::flush_all();
            }
            deputy::abort(code);
            if let Starter::Foreign(foreign) = self.starter {
                foreign.abort(abort_status(code));
            }
        }
        process::exit_now(abort_status(code).into())
    }

    fn new(identity: Identity, starter: Starter, node: Option<Node>) -> Self {
        let node = node.map_or_else(OnceLock::new, |node| Ok(node).into());
        Self { identity, starter, node, records: None, parents_greeting: None, simulation: None, owner: process::id() }
    }

    fn singleton() -> Result<Self, BootError> {
        let identity =
            Identity { size: 1, app_size: 1, universe_size: usable_cpu_count() as u32, ..Identity::default() };
        let node = Node {
            job: new_job_number(),
            segment: memfd(c"tutti-segment", 0).map_err(BootError::Memory)?,
            board: Board::create(1, None).map_err(BootError::Memory)?.0.into(),
            is_crowded: false,
            cluster: None,
        };
        Ok(Self::new(identity, Starter::Nobody, Some(node)))
    }

    #[inline]
    fn node(&self) -> &Node {
        self.node.get().and_then(|node| node.as_ref().ok()).expect("`meet` has succeeded")
    }

    fn mpiexec(&self) -> Option<&Connection> {
        if let Starter::Mpiexec(connection) = &self.starter { Some(connection) } else { None }
    }
}

/// The exit status for an abort code. Only eight bits fit, and a failure must not turn into a success.
pub fn abort_status(code: i32) -> u8 {
    if code != 0 && code as u8 == 0 { 1 } else { code as u8 }
}
