//! Long waits, and what they wait for. This is the engine's part in deadlock reports and `tutti inspect`.
//!
//! A wait *stalls* when it has slept a whole nap without being rung. It stays in one loop until anything happens.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use tutti_transport::shm::Nap;

use crate::engine::State;
use crate::requests::{NONE, Stage};
use crate::{Engine, Envelope, Peer, Request};

/// What a wait needs in order to end.
#[derive(Clone, Debug)]
pub enum Awaited {
    /// Any one of these.
    Requests(Vec<Request>),
    /// Some or all of the transfers in flight.
    Transfers,
    /// The sends that no request of the program stands for.
    DetachedSends,
    /// A message, for a probe.
    Arrival { from: Option<Peer>, envelope: Envelope },
    /// A change to shared memory, after which the rank that made it calls `wake`. `peers` may be empty.
    Object { name: String, peers: Vec<Peer> },
    /// Something other than a rank may end the wait: another job, the kernel, a service thread. It is no deadlock.
    Outside(&'static str),
}

/// A send or receive that has not completed.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    /// The request that it is, or is a step of.
    pub request: Option<Request>,
    pub is_send: bool,
    pub peer: Option<Peer>,
    pub envelope: Envelope,
    pub len: usize,
}

/// Is told of stalls, on the waiting thread and under the lock.
pub trait Observer {
    /// Returns a number for the other calls to name the stall by.
    fn stall_begins(&self, awaited: Awaited) -> u64;
    /// The wait has looked for work and found none. It began to look after `question` was asked.
    fn stall_goes_on(&self, stall: u64, question: u32);
    fn stall_ends(&self, stall: u64);
    /// A thread that polls, or whose wait has not stalled, has seen an open question.
    fn answer_in_passing(&self, question: u32, awaited: Option<Awaited>);
}

pub(crate) struct Observation {
    observer: Cell<Option<&'static dyn Observer>>,
    /// The number of the launcher's latest request for a picture.
    question: Cell<&'static AtomicU32>,
    answered: Cell<u32>,
}

impl Default for Observation {
    fn default() -> Self {
        static NEVER_ASKED: AtomicU32 = AtomicU32::new(0);
        Self { observer: Cell::new(None), question: Cell::new(&NEVER_ASKED), answered: Cell::new(0) }
    }
}

/// Ends the stall also when a user's callback throws.
pub(crate) struct Stall(&'static dyn Observer, u64);

impl Stall {
    pub fn goes_on(&self, question: u32) {
        self.0.stall_goes_on(self.1, question);
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        self.0.stall_ends(self.1);
    }
}

impl Engine {
    pub fn observe(&self, observer: &'static dyn Observer, question: &'static AtomicU32) {
        self.observation.observer.set(Some(observer));
        self.observation.question.set(question);
    }

    pub fn last_answered(&self) -> u32 {
        self.observation.answered.get()
    }

    pub fn mark_answered(&self, question: u32) {
        self.observation.answered.set(question);
    }

    /// How much has been sent to and received from the job's living ranks on other nodes. The sums over all ranks are
    /// equal when nothing is on its way. In shared memory, what is sent has arrived.
    pub fn packets_with_flight_time(&self) -> (u64, u64) {
        let far = &self.state().far;
        let is_counted = |address| far.contacts.rank_at(address).is_some_and(|peer| !self.is_known_lost(peer));
        let traffic = far.net.iter().flat_map(|net| net.traffic()).filter(|&(address, ..)| is_counted(address));
        let of_ucx = far.ucx_traffic(|peer| !self.is_known_lost(peer));
        traffic.fold(of_ucx, |sums, (_, sent, received)| (sums.0 + sent, sums.1 + received))
    }

    pub fn eager_limit(&self) -> usize {
        self.state().limits.eager
    }

    /// The transfers that stand between a wait and its end.
    pub fn pending(&self, awaited: &Awaited) -> Vec<Pending> {
        let State { requests, watching, .. } = &*self.state();
        let describe = |request: Request| {
            let mut index = request.index();
            let mut stage = requests.stage_of(request);
            while stage == Stage::Task && requests[index].next != NONE && requests[requests[index].next].waiter == index
            {
                index = requests[index].next;
                stage = requests[index].stage;
            }
            if stage == Stage::Task && requests[index].peer.is_none() {
                // It may be parked behind one that watches a flag.
                let is_ahead = |task: &u32| requests[*task].envelope.context == requests[index].envelope.context;
                index = watching.iter().map(|task| task.index()).find(is_ahead)?;
            }
            let is_send = match stage {
                Stage::Task if requests[index].peer.is_some() => false,
                Stage::Queued | Stage::Offered | Stage::Streaming => true,
                Stage::Posted | Stage::Receiving | Stage::Assisted => false,
                Stage::Free | Stage::Task | Stage::Complete => return None,
            };
            let entry = &requests[index];
            let (peer, envelope, len) = (entry.peer, entry.envelope, entry.buffer.len());
            Some(Pending { request: Some(request), is_send, peer, envelope, len })
        };
        let outermost = requests.in_flight().filter(|(_, entry)| entry.waiter == NONE);
        match *awaited {
            Awaited::Requests(ref awaited) => awaited.iter().copied().filter_map(describe).collect(),
            Awaited::Transfers => outermost.filter_map(|(index, _)| describe(requests.at(index))).collect(),
            Awaited::DetachedSends => outermost
                .filter(|(_, entry)| entry.is_detached && entry.stage != Stage::Posted)
                .filter_map(|(index, _)| describe(requests.at(index)))
                .collect(),
            Awaited::Arrival { from, envelope } => {
                vec![Pending { request: None, is_send: false, peer: from, envelope, len: 0 }]
            }
            Awaited::Object { .. } | Awaited::Outside(_) => Vec::new(),
        }
    }

    /// The sender and envelope of a message that no receive has taken, and that `is_wanted` accepts.
    pub fn find_unreceived(&self, is_wanted: impl Fn(Peer, Envelope) -> bool) -> Option<(Peer, Envelope)> {
        let state = self.state();
        let found = state.unexpected.messages().find(|message| is_wanted(message.from, message.envelope))?;
        Some((found.from, found.envelope))
    }

    /// For a thread that has nothing to do. `None` means that it is polling.
    #[inline(always)]
    pub(crate) fn heed_questions(&self, awaited: Option<&dyn Fn() -> Awaited>) {
        if self.observation.question.get().load(Relaxed) != self.last_answered() {
            self.answer_in_passing(awaited);
        }
    }

    #[cold]
    #[inline(never)]
    fn answer_in_passing(&self, awaited: Option<&dyn Fn() -> Awaited>) {
        if let Some(observer) = self.observation.observer.get() {
            observer.answer_in_passing(self.latest_question(), awaited.map(|awaited| awaited()));
        }
    }

    pub(crate) fn latest_question(&self) -> u32 {
        self.observation.question.get().load(Acquire)
    }

    /// `None` if nobody observes.
    pub(crate) fn begin_stall(&self, awaited: Awaited) -> Option<Stall> {
        self.observation.observer.get().map(|observer| Stall(observer, observer.stall_begins(awaited)))
    }

    /// Sleeps on until there is a reason to look again. Returns whether it saw `is_done` hold.
    pub(crate) fn stall(&self, nap: Nap<'_>, is_done: &mut dyn FnMut() -> bool, awaited: &dyn Fn() -> Awaited) -> bool {
        let is_open_ended = self.has_living_strangers();
        let awaited = if is_open_ended { Awaited::Outside("possibly a process of another job") } else { awaited() };
        let Some(stall) = self.begin_stall(awaited) else { return false };
        loop {
            // First, so that the look below sees all that happened before the question was asked.
            let question = self.latest_question();
            if self.notice_losses().is_err() || self.step() || self.state().rescue_streams() {
                return false;
            }
            if is_done() {
                return true;
            }
            if nap.has_rung() || is_open_ended != self.has_living_strangers() {
                return false;
            }
            stall.goes_on(question);
            if self.take_nap(nap) {
                return false;
            }
        }
    }
}
