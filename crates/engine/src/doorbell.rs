//! Waking a peer after a change to memory that it watches.

use tutti_transport::net::Nudger;
use tutti_transport::shm::Bellpull;
use tutti_transport::sim::Mailbox;

use crate::engine::State;
use crate::{Engine, Peer};

/// A far peer to which there is no connection cannot be rung, and notices the change when its nap ends.
#[derive(Clone)]
pub struct Doorbell(Bell);

#[derive(Clone)]
enum Bell {
    Near(Bellpull),
    Far(Option<Nudger>),
    Simulated(&'static Mailbox, Peer),
}

impl Doorbell {
    pub fn ring(&self) {
        match &self.0 {
            Bell::Near(bellpull) => bellpull.ring(),
            Bell::Far(nudger) => nudger.iter().for_each(Nudger::nudge),
            Bell::Simulated(mailbox, peer) => mailbox.interrupt(peer.0),
        }
    }
}

impl Engine {
    /// Wakes `peer`, which may be this process, after a change to memory that it watches.
    #[inline]
    pub fn wake(&self, peer: Peer) {
        let state = &mut *self.state();
        if state.is_near(peer) { state.shm.wake(peer.0) } else { state.far.wake(peer) }
    }

    /// The same as `wake`, for a thread that does not hold the lock.
    pub fn doorbell(&self, peer: Peer) -> Doorbell {
        let State { shm, far, .. } = &mut *self.state();
        if let Some(sim) = &mut far.sim {
            sim.has_doorbells = true;
            return Doorbell(Bell::Simulated(sim.mailbox, peer));
        }
        Doorbell(match shm.has_rank(peer.0) {
            true => Bell::Near(shm.bellpull(peer.0)),
            false => Bell::Far(far.net.as_ref().map(|net| net.nudger(far.contacts.address(peer)))),
        })
    }
}
