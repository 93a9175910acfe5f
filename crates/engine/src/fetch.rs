//! How a receiver gets the data of an offer.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use crate::engine::State;
use crate::requests::Stage;
use crate::wire::{self, Note, Offer};
use crate::{Envelope, Outcome, Peer, Request, Turn, Way};

const PAGE: usize = 4 << 10;
const HEAD_START: usize = PAGE;
/// Enough to hide the cost of the system call.
const LONGEST_TRIAL: usize = 128 << 10;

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
        if len == 0 || self.copy_from_self(receive) {
            return self.release_sender(receive, from);
        }
        let is_direct = self.prefers_kernel(receive, from, len);
        if !is_direct || !self.copy_with_sender(receive, from) {
            self.fetch_alone(receive, from, is_direct);
        }
    }

    fn prefers_kernel(&mut self, receive: u32, from: Peer, len: usize) -> bool {
        if len < self.limits.single_copy_from {
            return false;
        }
        let Some(start) = self.direct_target(receive, from) else { return false };
        match if self.limits.holds_contests { self.contest.turn(len) } else { Turn::Take(Way::Kernel) } {
            Turn::Take(way) => way == Way::Kernel,
            Turn::TryKernel => {
                // SAFETY: the range is within the buffer. The stream writes it again.
                unsafe {
                    self.copy_by_kernel(from, self.requests[receive].offer.address, start, len.min(LONGEST_TRIAL))
                };
                false
            }
        }
    }

    /// # Safety
    /// `local` must be writable for `len` bytes.
    unsafe fn copy_by_kernel(&mut self, from: Peer, remote: usize, local: *mut u8, len: usize) -> bool {
        // SAFETY: the caller's promise.
        self.contest.copy(Way::Kernel, len, || unsafe { self.shm.copy_from(from.0, remote, local, len) })
    }

    fn fetch_alone(&mut self, receive: u32, from: Peer, is_direct: bool) {
        if is_direct && self.copy_rest(receive, from) {
            return self.release_sender(receive, from);
        }
        let entry = &mut self.requests[receive];
        (entry.stage, entry.position) = (Stage::Receiving, 0);
        let (send, len, receive) = (entry.offer.token, entry.outcome.len, self.requests.at(receive));
        let takes_bulk = !self.is_near(from) && self.expect_bulk(receive);
        let terms = [len, takes_bulk.into(), self.is_sending().into()];
        self.notify(from, Note::new(wire::GRANT, [send, receive.token()], terms));
    }

    /// Then the sender of another large message is likely to be receiving, and to have no time to spare.
    fn is_sending(&self) -> bool {
        matches!(self.requests.stage_of(self.outbox.last_offer), Stage::Offered | Stage::Streaming)
    }

    /// Copies the first half, and invites the sender to copy the second. Returns whether it does.
    fn copy_with_sender(&mut self, receive: u32, from: Peer) -> bool {
        let is_worthwhile = self.limits.invites && !self.is_sending() && self.outbox.is_clear_for(from);
        let Some(start) = self.direct_target(receive, from).filter(|_| is_worthwhile) else { return false };
        let (entry, ticket) = (&self.requests[receive], self.requests.at(receive).token());
        let (Offer { token: send, address, .. }, len) = (entry.offer, entry.outcome.len);
        // The sender starts later. The two should not write to one page.
        let own = ((start.addr() + len / 2 + HEAD_START) / PAGE * PAGE).saturating_sub(start.addr()).min(len);
        self.shm.invite(ticket);
        self.try_note(from, Note::new(wire::ASSIST, [send, ticket], [start.addr(), own, len - own]));
        // SAFETY: `own` is within the buffer.
        let is_copied = unsafe { self.copy_by_kernel(from, address, start, own) };
        self.requests[receive].position = if is_copied { own as u64 } else { 0 };
        if self.shm.take_invitation_back() {
            return false;
        }
        self.requests[receive].stage = Stage::Assisted;
        if is_copied {
            self.notify(from, Note::new(wire::TAKEN, [send, 1], [0; 3]));
        }
        true
    }

    /// The sender's side of [`State::copy_with_sender`].
    pub(crate) fn assist(&mut self, send: u32, to: Peer, ticket: u64, [address, offset, len]: [usize; 3]) {
        let entry = &mut self.requests[send];
        let Some(start) = entry.buffer.contiguous().filter(|_| offset + len <= entry.buffer.len()) else { return };
        // SAFETY: the range is within the buffer, and is what the receiver asks for.
        if let Some(is_copied) = unsafe { self.shm.copy_to(to.0, ticket, start.add(offset), address + offset, len) } {
            entry.position = is_copied.into();
            self.notify(to, Note::new(wire::ASSISTED, [ticket, is_copied.into()], [0; 3]));
        }
    }

    pub(crate) fn on_assisted(&mut self, receive: u32, from: Peer, is_copied: bool) {
        if is_copied && self.requests[receive].position != 0 {
            self.complete(receive);
        } else {
            self.fetch_alone(receive, from, true);
        }
    }

    /// Returns when nobody writes to the buffer of a request that is cut short.
    pub(crate) fn await_assistant(&self, index: u32) {
        if let (Stage::Assisted, Some(peer)) = (self.requests[index].stage, self.requests[index].peer) {
            self.shm.await_writer(peer.0, self.requests.at(index).token());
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
        let Some(start) = self.direct_target(receive, from) else { return false };
        let entry = &self.requests[receive];
        let (address, done) = (entry.offer.address, entry.position as usize);
        // SAFETY: the outcome's length is within the buffer.
        unsafe { self.copy_by_kernel(from, address + done, start.add(done), entry.outcome.len - done) }
    }

    /// The start of a receive's buffer, if the kernel can copy the message there.
    fn direct_target(&mut self, receive: u32, from: Peer) -> Option<*mut u8> {
        let entry = &self.requests[receive];
        let start = entry.buffer.contiguous().filter(|_| self.limits.single_copy && entry.offer.address != 0)?;
        (self.is_near(from) && self.shm.can_reach(from.0)).then_some(start)
    }
}
