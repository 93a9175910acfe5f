//! A rank's link to whatever started it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, io};

use tutti_sys::memory::memfd;
use tutti_sys::process::{self, Pid, stdio};
use tutti_sys::socket::Connection;
use tutti_sys::topology::usable_cpu_count;

use crate::board::{Board, Phase};
use crate::deputy;
use crate::nodes::{Cluster, Directory};
use crate::protocol::{Identity, Message, RANK_VARIABLE, SOCKET_VARIABLE, VERSION, new_job_number};
use crate::spawn::{Reply, Request, unpack};

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("cannot reach the mpiexec that {SOCKET_VARIABLE} names: {0}")]
    Unreachable(io::Error),
    #[error("mpiexec refused this process: {0}")]
    Refused(String),
    #[error("{RANK_VARIABLE} is {0:?}, which is not a rank")]
    BadRank(String),
    #[error("another MPI's launcher started this program ({variable}={size}); start it with Tutti's mpiexec")]
    ForeignLauncher { variable: &'static str, size: u32 },
    #[error("cannot set up shared memory: {0}")]
    Memory(io::Error),
}

/// Who this process is in its job. There is one for each process, and it lasts until the process ends.
#[derive(Debug)]
pub struct Launcher {
    identity: Identity,
    segment: OwnedFd,
    board: Board,
    cluster: Option<Cluster>,
    records: Option<OwnedFd>,
    parents_greeting: Option<Vec<u64>>,
    /// `None` in a singleton.
    connection: Option<Connection>,
    /// A forked child inherits all this, but is not the rank.
    owner: Pid,
}

impl Launcher {
    /// Asks `mpiexec`, or makes a job of one rank if there is none. Waits for no other rank.
    pub fn connect() -> Result<Self, BootError> {
        match env::var(SOCKET_VARIABLE) {
            Ok(socket) if !socket.is_empty() => Self::join(&socket),
            _ => refuse_foreign_launchers().and_then(|()| Self::singleton()),
        }
    }

    /// Random, and never zero.
    pub fn job(&self) -> u32 {
        self.identity.job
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
        self.connection.is_none()
    }

    /// The number by which `mpiexec` calls this job, if it was spawned.
    pub fn spawn_number(&self) -> Option<u32> {
        Some(self.identity.spawn).filter(|&number| number != 0)
    }

    /// What the group that spawned this job has to tell it.
    pub fn parents_greeting(&self) -> Option<&[u64]> {
        self.parents_greeting.as_deref()
    }

    /// Asks `mpiexec` for a new job. A singleton starts one for that, and at exit calls `hang_up` before it waits for
    /// its children, so that they do not wait for it in turn.
    pub fn spawn(&self, request: &Request, hang_up: fn()) -> io::Result<Reply> {
        tutti_sys::fault::step("asking for processes")?;
        self.connection.as_ref().map_or_else(|| deputy::spawn(request, hang_up), |mpiexec| request.send(mpiexec))
    }

    /// The keys and values of `MPI_INFO_ENV` that describe how this process was started.
    pub fn start_facts(&self) -> Vec<(&'static str, String)> {
        let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned());
        let facts = [
            ("command", words.next().unwrap_or_default()),
            ("argv", words.collect::<Vec<_>>().join(" ")),
            ("maxprocs", self.identity.app_size.to_string()),
            ("host", process::host_name()),
            ("arch", env::consts::ARCH.into()),
            ("wdir", env::current_dir().unwrap_or_default().to_string_lossy().into_owned()),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Whether the node's ranks outnumber the CPUs that they may use.
    pub fn is_crowded(&self) -> bool {
        self.identity.is_crowded
    }

    /// `None` if the job has one node.
    pub fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()
    }

    /// Memory that the node's ranks share. It is empty until one of them sizes it.
    pub fn segment(&self) -> BorrowedFd<'_> {
        self.segment.as_fd()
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
            self.board.set_phase(self.rank(), if is_in_mpi { Phase::InMpi } else { Phase::AfterMpi });
        }
    }

    #[inline]
    pub fn has_ended(&self, rank: u32) -> bool {
        self.board.has_ended(rank)
    }

    #[inline]
    pub fn ended_count(&self) -> u32 {
        self.board.ended_count()
    }

    /// Whether `mpiexec` is gone. Costs one system call.
    pub fn is_lost(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::is_closed)
    }

    /// Lets the job go on, and keeps it from ending with status 0. Without `mpiexec`, this process's status says so.
    pub fn fail_at_end(&self) {
        if self.connection.as_ref().is_none_or(|mpiexec| Message::Finding.send(mpiexec, &[]).is_err()) {
            process::fail_at_exit();
        }
    }

    /// The number of the latest question, which a waiting rank meets with [`Message::Answer`].
    pub fn question(&self) -> &AtomicU32 {
        self.board.question()
    }

    /// For a singleton, which has nobody else to ask it.
    pub fn ask_itself(&self) {
        self.question().fetch_add(1, Ordering::Release);
    }

    /// Sends `message` to `mpiexec`, if there is one.
    pub fn tell(&self, mut message: Message) {
        if let Some(mpiexec) = &self.connection {
            message.shorten();
            // Waits notice a lost `mpiexec` by themselves.
            let _ = message.send(mpiexec, &[]);
        }
    }

    /// The same, for a message that must not be lost.
    pub fn try_tell(&self, message: &Message) -> io::Result<()> {
        self.connection.iter().try_for_each(|mpiexec| message.send(mpiexec, &[]))
    }

    /// From now on `mpiexec` hears of a crash, unless the program handles the signal itself.
    pub fn report_crashes(&'static self) {
        self.connection.iter().for_each(crate::crash::report_to);
    }

    /// Ends the job, and makes `code` the status of `mpiexec`.
    pub fn abort(&self, code: i32) -> ! {
        if !self.is_forked_child() {
            stdio::flush_output();
            // Flushing the other streams can block, so it needs an `mpiexec` that will end us if it does.
            if self.connection.as_ref().is_some_and(|mpiexec| Message::Abort { code }.send(mpiexec, &[]).is_ok()) {
                stdio::flush_all();
            }
            deputy::abort(code);
        }
        process::exit_now(abort_status(code).into())
    }

    fn join(socket: &str) -> Result<Self, BootError> {
        let rank = env::var(RANK_VARIABLE).unwrap_or_default();
        let rank = rank.parse().map_err(|_| BootError::BadRank(rank))?;
        let connection = Connection::connect(socket).map_err(BootError::Unreachable)?;
        let mpiexec = connection.peer().map_err(BootError::Unreachable)?;
        if !mpiexec.is_same_user {
            return Err(BootError::Unreachable(io::Error::other("it belongs to another user")));
        }
        Message::Hello { version: VERSION, rank }.send(&connection, &[]).map_err(BootError::Unreachable)?;
        let (answer, mut descriptors) = Message::receive(&connection).map_err(BootError::Unreachable)?;
        let spans_nodes = matches!(answer, Message::Welcome(Identity { spans_nodes: true, .. }));
        let cluster = spans_nodes.then(|| take_cluster(&mut descriptors)).transpose().map_err(BootError::Memory)?;
        let mut records = if descriptors.len() > 2 { descriptors.pop() } else { None };
        match (answer, <[OwnedFd; 2]>::try_from(descriptors)) {
            (Message::Welcome(identity), Ok([segment, board])) => {
                let board = Board::open(board.as_fd(), identity.size).map_err(BootError::Memory)?;
                let greeting = records.take_if(|_| identity.spawn != 0);
                let parents_greeting = greeting.map(unpack).transpose().map_err(BootError::Unreachable)?;
                process::allow_access_from(mpiexec.pid);
                // Otherwise progress would show up late, and be lost when another rank's failure ends this one.
                stdio::flush_piped_output_by_line();
                Ok(Self {
                    identity,
                    segment,
                    board,
                    cluster,
                    records,
                    parents_greeting,
                    connection: Some(connection),
                    owner: process::id(),
                })
            }
            (Message::Taken, _) => Self::singleton(),
            (Message::Refused { reason }, _) => Err(BootError::Refused(reason)),
            _ => Err(BootError::Unreachable(io::ErrorKind::InvalidData.into())),
        }
    }

    fn singleton() -> Result<Self, BootError> {
        let (job, universe_size) = (new_job_number(), usable_cpu_count() as u32);
        Ok(Self {
            identity: Identity {
                job,
                rank: 0,
                size: 1,
                app_number: 0,
                app_size: 1,
                universe_size,
                is_crowded: false,
                spawn: 0,
                spans_nodes: false,
            },
            segment: memfd(c"tutti-segment", 0).map_err(BootError::Memory)?,
            board: Board::create(1).map_err(BootError::Memory)?.0,
            cluster: None,
            records: None,
            parents_greeting: None,
            connection: None,
            owner: process::id(),
        })
    }
}

fn take_cluster(descriptors: &mut Vec<OwnedFd>) -> io::Result<Cluster> {
    let (listener, directory) = descriptors.pop().zip(descriptors.pop()).ok_or(io::ErrorKind::InvalidData)?;
    Ok(Cluster { directory: Directory::open(directory.as_fd())?.into(), listener })
}

/// The exit status for an abort code. Only eight bits fit, and a failure must not turn into a success.
pub fn abort_status(code: i32) -> u8 {
    if code != 0 && code as u8 == 0 { 1 } else { code as u8 }
}

/// A job of many ranks must never run as so many jobs of one.
fn refuse_foreign_launchers() -> Result<(), BootError> {
    for variable in ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"] {
        if let Some(size @ 2..) = env::var(variable).ok().and_then(|size| size.parse().ok()) {
            return Err(BootError::ForeignLauncher { variable, size });
        }
    }
    Ok(())
}
