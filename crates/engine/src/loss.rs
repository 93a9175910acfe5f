//! Nobody waits for the dead.

use tutti_sys::clock;
use tutti_transport::net::rank_of;

use crate::engine::State;
use crate::far::Far;
use crate::requests::Stage;
use crate::{Engine, Failure, Peer};

/// Enough to empty a full queue, even if each round takes a single packet.
const ROUNDS_TO_DRAIN: usize = 1024;
/// A closed connection can outrun the launcher, which knows why a rank has ended and should be the one to say so.
const SECONDS_FOR_THE_LAUNCHER: f64 = 1.0;

impl Engine {
    /// Whether `peer` has ended, and nothing more will arrive from it. Asking makes sure that its end gets noticed.
    #[inline]
    pub fn is_lost(&self, peer: Peer) -> bool {
        if !self.state().is_near(peer) {
            self.state().far.watched.insert(peer);
        }
        self.is_known_lost(peer)
    }

    /// The failure of what needs a peer that is lost.
    pub fn loss_of(&self, peer: Peer) -> Failure {
        self.state().far.loss_of(peer)
    }

    /// Whether a process of another job might still send something. Watching one at a time is enough to tell.
    pub(crate) fn has_living_strangers(&self) -> bool {
        let living = self.state().far.contacts.strangers().find(|&peer| !self.is_known_lost(peer));
        living.is_some_and(|peer| !self.is_lost(peer))
    }

    pub(crate) fn is_known_lost(&self, peer: Peer) -> bool {
        is_marked(&self.lost.borrow(), peer)
    }

    /// Fails the requests that need a peer that has ended, or all of them if the launcher has.
    #[cold]
    pub(crate) fn notice_losses(&self) -> Result<(), Box<Failure>> {
        if self.roster.is_launcher_lost() {
            self.fail_transfers(|_, _| Some(Failure::LauncherLost));
            return Err(Box::new(Failure::LauncherLost));
        }
        if self.roster.ended_count() == 0 && self.state().far.net.is_none() {
            return Ok(());
        }
        // A peer may have done its part just before it ended, so its packets come first.
        let has_ended = |&rank: &u32| {
            self.state().far.sim.as_ref().map_or_else(|| self.roster.has_ended(rank), |sim| sim.is_gone(rank))
        };
        let ended: Vec<u32> = (0..self.size).filter(has_ended).collect();
        if self.is_simulated() && (self.state().read_letters() || self.step()) {
            // What that has started may still find messages of theirs.
            return Ok(());
        }
        self.state().watch_awaited_peers();
        let busy_rounds = (0..ROUNDS_TO_DRAIN).take_while(|_| {
            self.state().far.net.iter_mut().for_each(|net| net.be_thorough());
            self.state().far.ucx().into_iter().for_each(|ucx| ucx.be_thorough());
            self.step()
        });
        let busy_rounds = busy_rounds.count();
        if busy_rounds > 0 {
            // A stalled wait must not miss that something has happened.
            self.wake(self.me());
        }
        self.state().mark_lost(&mut self.lost.borrow_mut(), &ended, busy_rounds < ROUNDS_TO_DRAIN);
        self.fail_transfers(|far, peer| peer.filter(|&peer| self.is_known_lost(peer)).map(|peer| far.loss_of(peer)));
        Ok(())
    }

    fn fail_transfers(&self, failure_with: impl Fn(&Far, Option<Peer>) -> Option<Failure>) {
        let mut state = self.state();
        let transfers = state.requests.in_flight().filter(|(_, entry)| entry.stage != Stage::Task);
        let doomed: Vec<_> =
            transfers.filter_map(|(index, entry)| Some((index, failure_with(&state.far, entry.peer)?))).collect();
        let has_failed = !doomed.is_empty();
        doomed.into_iter().for_each(|(index, failure)| state.fail(index, failure));
        let State { outbox, far, remote, .. } = &mut *state;
        remote.forget(|peer| failure_with(far, Some(peer)).is_some());
        outbox.forget(|peer| failure_with(far, Some(peer)).is_some());
        drop(state);
        if has_failed {
            self.run_tasks();
            // Also when nobody sleeps: a stalled wait must not miss that something has happened.
            self.wake(self.me());
        }
    }
}

impl State {
    /// A rank's host had all its packets acknowledged before it ended, so they are in once the net `has_run_dry`.
    fn mark_lost(&mut self, lost: &mut Vec<bool>, ended: &[u32], has_run_dry: bool) {
        let Self { shm, far: Far { contacts, net, carrier, .. }, .. } = self;
        let is_drained = |&rank: &u32| if shm.has_rank(rank) { shm.is_drained_of(rank) } else { has_run_dry };
        ended.iter().copied().filter(is_drained).for_each(|rank| mark(lost, Peer(rank)));
        let Some(net) = net else { return };
        let has_ended = |peer: Peer| has_run_dry && ended.binary_search(&peer.0).is_ok();
        net.give_up(|address| contacts.rank_at(address).is_some_and(has_ended));
        for (address, loss) in net.losses() {
            if contacts.rank_at(address).is_none() || clock::now() - loss.noticed_at > SECONDS_FOR_THE_LAUNCHER {
                mark(lost, contacts.peer_at(address));
            }
        }
        if let Some(carrier) = carrier {
            carrier.ucx.give_up(|rank, is_broken| {
                if is_broken && has_run_dry {
                    mark(lost, Peer(rank));
                }
                is_marked(lost, Peer(rank))
            });
        }
    }
}

/// `lost` stays empty until a peer is, which is all that [`Engine::has_losses`] looks at.
fn mark(lost: &mut Vec<bool>, peer: Peer) {
    lost.resize(lost.len().max(peer.0 as usize + 1), false);
    lost[peer.0 as usize] = true;
}

fn is_marked(lost: &[bool], peer: Peer) -> bool {
    lost.get(peer.0 as usize) == Some(&true)
}

impl Far {
    pub fn take_undelivered(&mut self) -> Option<Failure> {
        let (address, loss) = self.net.as_ref()?.take_undelivered()?;
        let peer = self.contacts.peer_at(address);
        Some(self.failure_of(peer, loss.cause))
    }

    fn loss_of(&self, peer: Peer) -> Failure {
        let loss = self.net.as_ref().and_then(|net| net.loss_of(self.contacts.address(peer)));
        let of_ucx = || self.carrier.as_ref()?.ucx.loss_of(peer.0);
        self.failure_of(peer, loss.map_or_else(of_ucx, |loss| loss.cause.clone()))
    }

    fn failure_of(&self, peer: Peer, cause: Option<String>) -> Failure {
        match (self.contacts.stranger(peer), &self.contacts.directory) {
            (Some(stranger), _) => Failure::StrangerLost { rank: rank_of(stranger.address), cause },
            (None, None) => Failure::PeerLost { peer },
            (None, Some(directory)) => {
                Failure::FarRankLost { rank: peer.0, host: directory.record(directory.node_of(peer.0)).host, cause }
            }
        }
    }
}
