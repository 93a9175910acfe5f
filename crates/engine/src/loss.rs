//! Nobody waits for the dead.

use crate::engine::State;
use crate::far::Far;
use crate::requests::Stage;
use crate::{Engine, Failure, Peer};

/// Enough to empty a full queue, even if each round takes a single packet.
const ROUNDS_TO_DRAIN: usize = 1024;

impl Engine {
    /// Whether `peer` has ended, and nothing more will arrive from it. Asking makes sure that its end gets noticed.
    #[inline]
    pub fn is_lost(&self, peer: Peer) -> bool {
        if !self.is_of_this_job(peer) {
            self.state().far.watched.insert(peer);
        }
        self.is_known_lost(peer)
    }

    /// The failure of what needs a peer that is lost.
    pub fn loss_of(&self, peer: Peer) -> Failure {
        self.state().far.loss_of(peer).unwrap_or(Failure::PeerLost { peer })
    }

    /// Whether a process of another job might still send something. Watching one at a time is enough to tell.
    pub(crate) fn has_living_strangers(&self) -> bool {
        let living = self.state().far.strangers().find(|&peer| !self.is_known_lost(peer));
        living.is_some_and(|peer| !self.is_lost(peer))
    }

    fn is_known_lost(&self, peer: Peer) -> bool {
        self.lost.borrow().get(peer.0 as usize).is_some_and(|&is_lost| is_lost)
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
        let ended: Vec<u32> = (0..self.size).filter(|&rank| self.roster.has_ended(rank)).collect();
        self.state().watch_awaited_peers();
        let has_worked = (0..ROUNDS_TO_DRAIN).all(|_| {
            self.state().far.net.iter_mut().for_each(|net| net.be_thorough());
            self.step()
        });
        let strangers = self.state().far.strangers();
        self.lost.borrow_mut().resize(self.size as usize + strangers.len(), false);
        for peer in strangers.filter(|_| !has_worked) {
            self.lost.borrow_mut()[peer.0 as usize] |= self.state().far.loss_of(peer).is_some();
        }
        for rank in ended {
            self.lost.borrow_mut()[rank as usize] |= self.state().shm.is_drained_of(rank);
        }
        self.fail_transfers(|far, peer| {
            let peer = peer.filter(|&peer| self.is_known_lost(peer))?;
            Some(far.loss_of(peer).unwrap_or(Failure::PeerLost { peer }))
        });
        Ok(())
    }

    fn fail_transfers(&self, failure_with: impl Fn(&Far, Option<Peer>) -> Option<Failure>) {
        let mut state = self.state();
        let transfers = state.requests.in_flight().filter(|(_, entry)| entry.stage != Stage::Task);
        let doomed: Vec<_> =
            transfers.filter_map(|(index, entry)| Some((index, failure_with(&state.far, entry.peer)?))).collect();
        let has_failed = !doomed.is_empty();
        doomed.into_iter().for_each(|(index, failure)| state.fail(index, failure));
        let State { outbox, far, .. } = &mut *state;
        outbox.forget(|peer| failure_with(far, Some(peer)).is_some());
        drop(state);
        if has_failed {
            self.run_tasks();
            // Also when nobody sleeps: a stalled wait must not miss that something has happened.
            self.wake(self.me());
        }
    }
}
