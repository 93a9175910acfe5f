//! What a window that spans nodes does through the engine's remote memory: locks, signals, barriers and completion.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use tutti_engine::remote::{self, Completion, Exposure, LockKind, Offload};
use tutti_engine::{Awaited, Context, Engine, Failure, Peer, Request};
use tutti_sys::clock;

use super::epoch::Access;
use super::exposed::Exposed;
use super::pace::SYSTEM_CALL;
use super::reach::Reach;
use super::{Target, Window, hints};
use crate::error::{Class, Error, Result};
use crate::info::Info;

/// The signals of a barrier. Those of post and complete are the numbers of their rolls.
const ARRIVED: u8 = 100;
const BROKEN: u8 = 101;

/// Any member may hold a lock, but watching them all costs a connection to each. So only a long wait does.
const SECONDS_BEFORE_WATCHING_ALL: f64 = 0.2;

pub(super) struct Far {
    access: remote::Access,
    /// `None` once the window is freed.
    exposure: RefCell<Option<Exposure>>,
    offload: Option<Rc<dyn Offload>>,
    /// Whether accumulates are the CPU's or the network's atomics, instead of holding the latch. Then all are orders.
    pub(super) has_word_atomics: bool,
    orders_accumulates: bool,
}

impl Far {
    pub(super) fn open(engine: &'static Engine, key: Context, exposed: Exposed, given: &Info) -> io::Result<Self> {
        let offload = exposed.part.and_then(|part| engine.register_for_offload(part.address, part.size));
        Ok(Self {
            access: remote::Access::new(engine, key),
            has_word_atomics: exposed.has_word_atomics,
            exposure: RefCell::new(Some(engine.expose(key, Rc::new(exposed))?)),
            offload: offload.map(Rc::from),
            orders_accumulates: hints::orders_accumulates(given),
        })
    }

    pub(super) fn offload_key(&self) -> Option<Vec<u8>> {
        self.offload.as_ref().map(|offload| offload.key())
    }

    pub(super) fn start_offloading(&mut self, keys: impl Iterator<Item = (Peer, Vec<u8>)>) {
        if let Some(offload) = &self.offload {
            keys.for_each(|(peer, key)| offload.meet(peer, key));
            self.access.offload_to(offload.clone(), self.has_word_atomics);
        }
    }

    pub(super) fn access(&self) -> &remote::Access {
        &self.access
    }

    pub(super) fn withdraw(&self) {
        self.access.abandon();
        self.exposure.take();
    }

    pub(super) fn signal(&self, to: &Target, signal: u8) -> Result<()> {
        fence(SeqCst);
        Ok(self.access.signal(to.peer, signal)?)
    }

    pub(super) fn has_signal(&self, from: &Target, signal: u8) -> bool {
        self.exposure.borrow().as_ref().is_some_and(|exposure| exposure.has_signal(from.peer, signal))
    }

    pub(super) fn take_signal(&self, from: &Target, signal: u8) -> bool {
        self.exposure.borrow().as_ref().is_some_and(|exposure| exposure.take_signal(from.peer, signal))
    }

    /// Dissemination. A member that has failed passes that on, so that nobody waits for it.
    pub(super) fn barrier(&self, window: &Window) -> Result<()> {
        let (size, mut outcome) = (window.targets.len(), Ok(()));
        for distance in (0..).map(|round| 1 << round).take_while(|&distance| distance < size) {
            let [to, from] = [distance, size - distance].map(|ahead| &window.targets[(window.rank + ahead) % size]);
            let signalled = self.signal(to, if outcome.is_ok() { ARRIVED } else { BROKEN });
            outcome = outcome.and(signalled).and_then(|()| {
                let has_news = || self.has_signal(from, ARRIVED) || self.has_signal(from, BROKEN);
                window.await_as(|| window.awaited(0..0), || from.rank..from.rank + 1, has_news)?;
                let cause = || format!("Rank {} of the window has lost touch with another member.", from.rank);
                if self.take_signal(from, ARRIVED) { Ok(()) } else { Err(Error::new(Class::ProcAborted, cause())) }
            });
        }
        outcome
    }

    pub(super) fn lock(&self, window: &Window, target: &Target, kind: LockKind) -> Result<()> {
        let (claim, mut verdict) = (self.access.claim(target.peer, kind, true), None);
        let patience_ends = clock::now() + SECONDS_BEFORE_WATCHING_ALL;
        let watched =
            || if clock::now() < patience_ends { target.rank..target.rank + 1 } else { 0..window.targets.len() };
        let waited = window.await_as(
            || window.awaited(0..0),
            watched,
            || {
                verdict = self.access.take_verdict(claim);
                verdict.is_some()
            },
        );
        waited.inspect_err(|_| _ = self.unlock(window, target))?;
        if verdict == Some(true) {
            Ok(())
        } else {
            Err(Box::new(Failure::Refused { peer: target.peer, range: None }).into())
        }
    }

    /// Asks all targets for a shared lock in one round trip. Keeps those before the first that is taken, and says how
    /// many they are: members that wait for locks in the order of ranks cannot wait for each other.
    pub(super) fn share_at_once(&self, window: &Window) -> Result<usize> {
        let claim = |target: &Target| {
            target.access.set(Access::Queued);
            self.access.claim(target.peer, LockKind::Shared, false)
        };
        let claims: Vec<_> = window.targets.iter().map(claim).collect();
        window.epochs.locks.set(claims.len());
        let (mut held, mut outcome) = (0, Ok(()));
        for (target, claim) in window.targets.iter().zip(claims) {
            let mut verdict = None;
            let waited = window.await_as(
                || Awaited::Outside("a window's target"),
                || target.rank..target.rank + 1,
                || {
                    verdict = self.access.take_verdict(claim);
                    verdict.is_some()
                },
            );
            outcome = outcome.and(waited);
            if verdict == Some(true) && held == target.rank {
                target.access.set(Access::LockedShared);
                held += 1;
            } else {
                window.close_access(target);
                if verdict != Some(false) {
                    outcome = outcome.and(self.unlock(window, target));
                }
            }
        }
        outcome.map(|()| held)
    }

    pub(super) fn unlock(&self, window: &Window, target: &Target) -> Result<()> {
        fence(SeqCst);
        // A program may poll its own memory under locks that never have to wait.
        window.spend(SYSTEM_CALL);
        Ok(self.access.unlock(target.peer)?)
    }

    #[inline(never)]
    fn complete(&self, target: Option<&Target>, completion: Completion) -> Result<()> {
        Ok(match target {
            Some(target) => self.access.complete(target.peer, completion),
            None => self.access.complete_all(completion),
        }?)
    }
}

impl Window {
    /// For the operation that has just been started. `None` if it is complete.
    #[inline]
    pub fn request(&self, rank: Option<i32>) -> Result<Option<Request>> {
        let (Some(far), Some(rank)) = (&self.far, rank) else { return Ok(None) };
        Ok(far.access.request(self.target(rank)?.peer))
    }

    /// Waits until the operations on `rank` have done with their buffers, in any kind of epoch.
    #[inline]
    pub fn complete_locally(&self, rank: i32) -> Result<()> {
        self.complete_orders(Some(self.target(rank)?), Completion::Local)
    }

    /// Present if puts and gets go to `target` as orders.
    #[inline]
    pub(super) fn far_for(&self, target: &Target) -> Option<&Far> {
        self.far.as_deref().filter(|_| matches!(target.reach, Reach::Messages))
    }

    /// The same for an accumulate, which must follow those before it.
    #[inline]
    pub(super) fn far_for_atomics(&self, target: &Target) -> Result<Option<&Far>> {
        let Some(far) = self.far.as_deref().filter(|far| far.has_word_atomics) else { return Ok(self.far_for(target)) };
        if far.orders_accumulates {
            far.access.fence(target.peer)?;
        }
        Ok(Some(far))
    }

    /// `None` stands for all targets.
    #[inline(always)]
    pub(super) fn complete_orders(&self, target: Option<&Target>, completion: Completion) -> Result<()> {
        self.far.as_ref().map_or(Ok(()), |far| far.complete(target, completion))
    }
}
