//! The engine's state.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use tutti_boot::nodes::{Cluster, Directory};
use tutti_params::Params;
use tutti_sys::lock::BiasedLock;
use tutti_transport::shm::Shm;
use tutti_transport::sim::Mailbox;

use crate::contest::Contest;
use crate::far::Far;
use crate::limits::Limits;
use crate::meter::Meter;
use crate::outbox::Outbox;
use crate::posted::Posted;
use crate::remote::Remote;
use crate::requests::{NONE, Requests};
use crate::sim::Sim;
use crate::stall::Observation;
use crate::unexpected::Unexpected;
use crate::{Context, Peer, Request};

const FRESH: Context = Context(u64::from_be_bytes(*b"fresh\0\0\0"));

/// What the launcher knows about the job.
pub trait Roster {
    fn has_ended(&self, rank: u32) -> bool;
    fn ended_count(&self) -> u32;
    fn is_launcher_lost(&self) -> bool;
}

pub struct Setup<'a> {
    /// The lock that callers hold.
    pub lock: &'static BiasedLock,
    pub job: u32,
    pub rank: u32,
    pub size: u32,
    /// The memory that the node's ranks share.
    pub segment: BorrowedFd<'a>,
    /// `None` if the job has one node.
    pub cluster: Option<&'a Cluster>,
    /// The hosts of a simulated job.
    pub simulation: Option<&'a Arc<Directory>>,
    /// Whether ranks outnumber cores.
    pub crowded: bool,
    pub roster: Box<dyn Roster>,
}

/// One process's messaging. It lasts as long as the process, so that ranks may open and close MPI at different moments.
pub struct Engine {
    state: RefCell<State>,
    pub(crate) lock: &'static BiasedLock,
    pub(crate) roster: Box<dyn Roster>,
    me: Peer,
    pub(crate) size: u32,
    pub(crate) directory: Option<Arc<Directory>>,
    /// Present in a simulation.
    pub(crate) mailbox: Option<&'static Mailbox>,
    crowded: bool,
    pub(crate) yields: Cell<bool>,
    pub(crate) long_yields: Cell<u32>,
    pub(crate) yields_resume_at: Cell<f64>,
    pub(crate) spin_seconds: Cell<f64>,
    pub(crate) sleepers: Cell<u32>,
    pub(crate) failed_polls: Cell<u32>,
    pub(crate) vigils: crate::vigil::Vigils,
    /// Peers that have ended, and whose last packets have been handled.
    pub(crate) lost: RefCell<Vec<bool>>,
    fresh_contexts: Cell<u64>,
    pub(crate) meter: Cell<Option<&'static dyn Meter>>,
    pub(crate) observation: Observation,
}

pub(crate) struct State {
    pub me: Peer,
    pub shm: Shm,
    pub far: Far,
    pub limits: Limits,
    pub requests: Requests,
    pub posted: Posted,
    pub unexpected: Unexpected,
    pub outbox: Outbox,
    pub remote: Remote,
    pub contest: Contest,
    /// Tasks whose requests have completed.
    pub ready: VecDeque<Request>,
    /// Tasks that watch something other than a request.
    pub watching: VecDeque<Request>,
    /// Counts the flags that tasks have seen raised, which is work even if they go on to watch another.
    pub flags_seen: u32,
    /// The request that a thread is blocked on.
    pub awaited: u32,
    /// Something has completed whose owner is likely to post a receive next.
    pub may_post_more: bool,
    pub is_congested: bool,
}

impl Engine {
    pub fn new(setup: Setup<'_>) -> io::Result<Self> {
        let Setup { lock, job, rank, size, segment, cluster, simulation, crowded, roster } = setup;
        let sim = simulation.map(|_| Sim::attach(Peer(rank)).map(Box::new)).transpose()?;
        // This machine's cores must not sway a simulation's choice of algorithms.
        let crowded = crowded && sim.is_none();
        let mailbox = sim.as_ref().map(|sim| sim.mailbox);
        let shm = match cluster.map(|cluster| &cluster.directory) {
            None if sim.is_some() => Sim::empty_segment(size)?,
            None => Shm::attach(segment, rank, 0..size, crowded)?,
            Some(directory) => {
                Shm::attach(segment, rank, directory.ranks_on(directory.node_of(rank)).iter().copied(), crowded)?
            }
        };
        let state = State {
            me: Peer(rank),
            far: Far::new(job, Peer(rank), size, cluster, &shm, sim)?,
            shm,
            limits: Limits::default(),
            requests: Requests::new(),
            posted: Posted::new(),
            unexpected: Unexpected::new(),
            outbox: Outbox::default(),
            remote: Remote::default(),
            contest: Contest::default(),
            ready: VecDeque::new(),
            watching: VecDeque::new(),
            flags_seen: 0,
            awaited: NONE,
            may_post_more: false,
            is_congested: false,
        };
        let engine = Self {
            state: RefCell::new(state),
            lock,
            roster,
            me: Peer(rank),
            size,
            directory: cluster.map(|cluster| &cluster.directory).or(simulation).cloned(),
            mailbox,
            crowded,
            yields: Cell::default(),
            long_yields: Cell::default(),
            yields_resume_at: Cell::default(),
            spin_seconds: Cell::default(),
            sleepers: Cell::default(),
            failed_polls: Cell::default(),
            vigils: Default::default(),
            lost: RefCell::default(),
            fresh_contexts: Cell::default(),
            meter: Cell::default(),
            observation: Observation::default(),
        };
        engine.configure(&Params::default());
        Ok(engine)
    }

    /// Ranks may differ in all of these at any moment: a packet says which protocol it belongs to.
    pub fn configure(&self, params: &Params) {
        self.state().far.configure(params);
        self.state().limits = Limits::new(params, self.crowded);
        self.yields.set(params.yield_when_idle.unwrap_or(self.crowded));
        self.spin_seconds.set(params.wait_spin_microseconds as f64 * 1e-6);
        if self.is_simulated() {
            let state = &mut *self.state();
            let limit = state.sim().eager_limit();
            (state.limits.always_eager, state.limits.eager, state.limits.far_eager) = (0, limit, limit);
            // Nothing happens until the rank blocks, so a wait neither spins nor yields.
            self.yields.set(true);
            self.yields_resume_at.set(f64::INFINITY);
        }
    }

    #[inline(always)]
    pub(crate) fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    #[inline]
    pub fn me(&self) -> Peer {
        self.me
    }

    /// Whether the job's ranks outnumber the cores. All ranks agree on it.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    /// A context that no process has used.
    pub fn fresh_context(&self) -> Context {
        FRESH.derive(self.address(self.me)).derive(self.fresh_contexts.replace(self.fresh_contexts.get() + 1))
    }
}
