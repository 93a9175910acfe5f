//! How a receiver gets the data of an offer.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use crate::engine::State;
use crate::requests::Stage;
use crate::wire::{self, Note, Offer};
use crate::{Envelope, Outcome, Peer, Request};

impl State {
    /// Starts on an offer that `receive` has matched.
    pub(crate) fn accept(&mut self, receive: u32, from: Peer, envelope: Envelope, offer: Offer) {
        let entry = &mut self.requests[receive];
        (entry.stage, entry.peer, entry.position, entry.offer) = (Stage::Receiving, Some(from), 0, offer);
        entry.outcome = Outcome::received(envelope, offer.len, &entry.buffer);
        let len = entry.outcome.len;
        if self.far.sim.is_some() && self.take_simulated(receive, offer.token) {
            return;
        }
        if len == 0
            || self.copy_from_self(receive)
            || len >= self.limits.single_copy_from && self.copy_rest(receive, from)
        {
            self.release_sender(receive, from);
        } else {
            let receive = self.requests.at(receive);
            let takes_bulk = !self.is_near(from) && self.expect_bulk(receive);
            self.notify(from, Note::grant(offer.token, receive.token(), len, takes_bulk));
        }
    }

    /// Finishes the streams whose senders are busy outside MPI, and returns whether there were any.
    #[cold]
    pub(crate) fn rescue_streams(&mut self) -> bool {
        let stalled = self.requests.in_flight().filter(|(_, entry)| entry.stage == Stage::Receiving);
        let stalled: Vec<_> = stalled.filter_map(|(receive, entry)| Some((receive, entry.peer?))).collect();
        let mut has_rescued = false;
        for (receive, from) in stalled {
            // Had the sender finished meanwhile, and reused its buffer, its last piece would be waiting now.
            if self.copy_rest(receive, from) && {
                fence(SeqCst);
                self.shm.is_drained_of(from.0)
            } {
                self.release_sender(receive, from);
                has_rescued = true;
            }
        }
        has_rescued
    }

    fn release_sender(&mut self, receive: u32, from: Peer) {
        self.notify(from, Note::about(wire::TAKEN, self.requests[receive].offer.token));
        self.complete(receive);
    }

    fn copy_from_self(&self, receive: u32) -> bool {
        let entry = &self.requests[receive];
        let send = Request::from_token(entry.offer.token);
        let is_own = entry.peer == Some(self.me) && self.requests.stage_of(send) == Stage::Offered;
        if is_own {
            self.requests[send.index()].buffer.copy_to(&entry.buffer);
        }
        is_own
    }

    fn copy_rest(&mut self, receive: u32, from: Peer) -> bool {
        let (entry, is_near) = (&self.requests[receive], self.is_near(from));
        let (address, done) = (entry.offer.address, entry.position as usize);
        // SAFETY: the outcome's length is within the buffer.
        let copy = |start: *mut u8| unsafe {
            self.shm.copy_from(from.0, address + done, start.add(done), entry.outcome.len - done)
        };
        self.limits.single_copy && address != 0 && is_near && entry.buffer.contiguous().is_some_and(copy)
    }
}
