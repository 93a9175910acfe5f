//! Nobody waits for the dead.

use crate::requests::Stage;
use crate::{Engine, Failure, Peer};

/// Enough to empty a full queue, even if each round takes a single packet.
const ROUNDS_TO_DRAIN: usize = 1024;

impl Engine {
    /// Whether `peer` has ended, and nothing more will arrive from it.
    #[inline]
    pub fn is_lost(&self, peer: Peer) -> bool {
        self.lost.borrow().get(peer.0 as usize).is_some_and(|&is_lost| is_lost)
    }

    /// Fails the requests that need a peer that has ended, or all of them if the launcher has.
    #[cold]
    pub(crate) fn notice_losses(&self) -> Result<(), Box<Failure>> {
        if self.roster.is_launcher_lost() {
            self.fail_transfers(|_| Some(Failure::LauncherLost));
            return Err(Box::new(Failure::LauncherLost));
        }
        if self.roster.ended_count() == 0 {
            return Ok(());
        }
        // A peer may have done its part just before it ended, so its packets come first.
        let ended: Vec<u32> = (0..self.size).filter(|&rank| self.roster.has_ended(rank)).collect();
        let _ = (0..ROUNDS_TO_DRAIN).all(|_| self.step());
        self.lost.borrow_mut().resize(self.size as usize, false);
        for rank in ended {
            self.lost.borrow_mut()[rank as usize] |= self.state().shm.is_drained_of(rank);
        }
        self.fail_transfers(|peer| peer.filter(|&peer| self.is_lost(peer)).map(|peer| Failure::PeerLost { peer }));
        Ok(())
    }

    fn fail_transfers(&self, failure_with: impl Fn(Option<Peer>) -> Option<Failure>) {
        let mut state = self.state();
        let transfers = state.requests.in_flight().filter(|(_, entry)| entry.stage != Stage::Task);
        let doomed: Vec<_> = transfers.filter_map(|(index, entry)| Some((index, failure_with(entry.peer)?))).collect();
        let has_failed = !doomed.is_empty();
        doomed.into_iter().for_each(|(index, failure)| state.fail(index, failure));
        state.outbox.forget(|peer| failure_with(Some(peer)).is_some());
        drop(state);
        if has_failed {
            self.run_tasks();
            // Also when nobody sleeps: a stalled wait must not miss that something has happened.
            self.wake(self.me());
        }
    }
}
