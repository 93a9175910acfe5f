//! Each region's lock for readers and writers. Origins enter in the order in which they asked.

use std::collections::{BTreeSet, VecDeque};

use super::Access;
use super::link::Order;
use super::record::{Head, Verb};
use crate::engine::State;
use crate::{Failure, Peer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

/// A lock that has been asked for.
#[derive(Clone, Copy)]
pub struct Claim {
    peer: Peer,
    number: u64,
}

#[derive(Default)]
pub(super) struct Lock {
    holders: BTreeSet<Peer>,
    is_exclusive: bool,
    queue: VecDeque<(Peer, Head)>,
}

impl Lock {
    fn admit(&mut self, peer: Peer, claim: Head) -> bool {
        let is_exclusive = claim.details[0] != 0;
        let fits = self.holders.is_empty() || !(is_exclusive || self.is_exclusive);
        if fits {
            self.holders.insert(peer);
            self.is_exclusive = is_exclusive;
        }
        fits
    }

    fn admit_next(&mut self) -> Option<(Peer, Head)> {
        let &(peer, claim) = self.queue.front()?;
        self.admit(peer, claim).then(|| self.queue.pop_front())?
    }
}

impl Access {
    /// Asks for the lock of `peer`'s region. A process must have at most one claim on it at a time.
    pub fn claim(&self, peer: Peer, kind: LockKind, may_queue: bool) -> Claim {
        let details = [(kind == LockKind::Exclusive).into(), may_queue.into()];
        let state = &mut *self.engine.state();
        let number = state.give_order(peer, Order::new(Verb::Lock, details, self.key));
        state.push_remote(peer);
        Claim { peer, number }
    }

    /// Says once whether the lock is granted. It is denied if it would have had to queue, or if the region is gone.
    pub fn take_verdict(&self, claim: Claim) -> Option<bool> {
        let remote = &mut self.engine.state().remote;
        let mut verdicts = remote.link(claim.peer).verdicts.extract_if(.., |(number, _)| *number == claim.number);
        verdicts.next().map(|(_, is_granted)| is_granted)
    }

    /// Gives up the lock, or the claim on it, after the earlier orders to `peer`. Asks for those to be confirmed.
    pub fn unlock(&self, peer: Peer) -> Result<(), Box<Failure>> {
        let ordered = self.complete_natives(peer);
        self.engine.state().give_order(peer, Order::new(Verb::Unlock, [0; 2], self.key));
        self.ask_for_confirmation(peer);
        self.send_now(peer);
        ordered
    }
}

impl State {
    pub(super) fn perform_lock(&mut self, peer: Peer, order: Head) {
        let lock = self.remote.regions.get_mut(&order.key).map(|exposed| &mut exposed.lock);
        let is_granted = match (order.verb, lock) {
            (Verb::Lock, None) => false,
            (Verb::Lock, Some(lock)) => {
                let is_granted = lock.queue.is_empty() && lock.admit(peer, order);
                if !is_granted && order.details[1] != 0 {
                    return lock.queue.push_back((peer, order));
                }
                is_granted
            }
            (_, None) => return,
            (_, Some(lock)) => {
                if !lock.holders.remove(&peer) {
                    lock.queue.retain(|&(waiter, _)| waiter != peer);
                }
                let admitted: Vec<_> = std::iter::from_fn(|| lock.admit_next()).collect();
                return admitted.into_iter().for_each(|(waiter, claim)| self.announce(waiter, claim, true));
            }
        };
        order.reply(Verb::Verdict, is_granted).write(self.remote.link(peer).open_packet(), &[]);
    }

    /// Denies the claims that wait for a region that is gone.
    pub(super) fn dissolve(&mut self, lock: Lock) {
        for (waiter, claim) in lock.queue {
            self.announce(waiter, claim, false);
            self.push_remote(waiter);
        }
    }

    fn announce(&mut self, waiter: Peer, claim: Head, is_granted: bool) {
        self.remote.link(waiter).reply(|packet| claim.reply(Verb::Verdict, is_granted).write(packet, &[]));
        self.push_remote_soon(waiter);
    }
}
