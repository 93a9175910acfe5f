//! The engine's state, and the end of a request's life.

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
use crate::requests::{NONE, Requests, Stage};
use crate::sim::Sim;
use crate::stall::Observation;
use crate::unexpected::Unexpected;
use crate::{ANY_SOURCE, ANY_TAG, Context, Failure, Outcome, Peer, Request, wire};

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

    #[inline(always)]
    pub fn is_complete(&self, request: Request) -> bool {
        // Another thread may have given it back.
        matches!(self.state().requests.stage_of(request), Stage::Complete | Stage::Free)
    }

    /// Gives back a request if it is complete and has neither failed nor been cancelled.
    #[inline(always)]
    pub fn take_success(&self, request: Request) -> Option<Outcome> {
        let requests = &mut self.state().requests;
        let entry = requests.get_mut(request.index())?;
        let Outcome { source, tag, len, cancelled: false, failure: None } = entry.outcome else { return None };
        if entry.stage != Stage::Complete {
            return None;
        }
        // Field by field: moving the whole outcome would wait for the narrower stores that have just written it.
        (entry.outcome.source, entry.outcome.tag, entry.outcome.len) = (ANY_SOURCE, ANY_TAG, 0);
        requests.release(request.index());
        Some(Outcome { source, tag, len, ..Outcome::DONE })
    }

    /// Gives back a complete request.
    #[inline(always)]
    pub fn take(&self, request: Request) -> Outcome {
        let requests = &mut self.state().requests;
        debug_assert_eq!(requests.stage_of(request), Stage::Complete);
        requests.remove(request.index())
    }

    /// Lets a request go on alone. [`Engine::drain`] waits for it if it is a send.
    pub fn detach(&self, request: Request) {
        if self.is_complete(request) {
            self.take(request);
        } else {
            self.state().requests[request.index()].is_detached = true;
        }
    }

    /// Cancels a send or receive that has not been matched. Either way the request completes as usual.
    pub fn cancel(&self, request: Request) {
        let mut state = self.state();
        match (state.requests.stage_of(request), state.requests[request.index()].peer) {
            _ if self.is_simulated() => state.cancel_simulated(request),
            (Stage::Posted | Stage::Queued, _) => state.complete_cancelled(request.index()),
            (Stage::Offered, Some(peer)) => {
                let note = state.offer_note(wire::CANCEL, request);
                state.notify(peer, note);
            }
            _ => {}
        }
        drop(state);
        self.wake_sleepers();
    }

    /// Ends a request now, and gives it back. Its memory is not touched afterwards.
    pub fn abandon(&self, request: Request) {
        self.give_up(request);
        self.take(request);
    }

    /// Completes a request now, with a failure if it has not finished.
    pub fn give_up(&self, request: Request) {
        let stage = self.state().requests.stage_of(request);
        match stage {
            Stage::Free | Stage::Complete => {}
            Stage::Task => self.give_up_task(request),
            Stage::Offered => {
                self.cancel(request);
                self.state().fail(request.index(), Failure::Abandoned);
            }
            _ => self.state().fail(request.index(), Failure::Abandoned),
        }
    }
}

impl State {
    /// The entry's outcome is final, and it is on no list.
    #[inline(always)]
    pub(crate) fn complete(&mut self, index: u32) {
        let entry = &mut self.requests[index];
        entry.stage = Stage::Complete;
        self.may_post_more |= index == self.awaited || self.posted.is_empty();
        if entry.waiter != NONE || entry.is_detached {
            self.pass_on(index);
        }
    }

    #[inline(never)]
    fn pass_on(&mut self, index: u32) {
        match self.requests[index].waiter {
            NONE => drop(self.requests.remove(index)),
            task => {
                self.ready.push_back(self.requests.at(task));
                self.may_post_more = true;
            }
        }
    }

    pub(crate) fn complete_cancelled(&mut self, index: u32) {
        self.cut_short(index, Outcome { cancelled: true, ..Outcome::DONE });
    }

    pub(crate) fn fail(&mut self, index: u32, failure: Failure) {
        self.cut_short(index, Outcome::failed(Box::new(failure)));
    }

    fn cut_short(&mut self, index: u32, outcome: Outcome) {
        self.recall(self.requests.at(index));
        self.await_assistant(index);
        if self.requests[index].stage == Stage::Posted {
            self.posted.remove(&mut self.requests, index);
            if self.far.sim.is_some() && !outcome.cancelled {
                self.cancel_simulated(self.requests.at(index));
            }
        }
        self.requests[index].outcome = outcome;
        self.complete(index);
    }
}
