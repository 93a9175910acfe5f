//! Starting receives, and looking at messages without receiving them.

use tutti_datatype::Buffer;

use crate::engine::State;
use crate::requests::Stage;
use crate::unexpected::Body;
use crate::wire::{self, Note};
use crate::{Awaited, Engine, Envelope, Failure, Message, Outcome, Peer, Request};

impl Engine {
    /// Starts a receive. `from` is the peer that `envelope.source` stands for, or `None` for any source.
    #[inline(always)]
    pub fn receive(&self, from: Option<Peer>, envelope: Envelope, buffer: &Buffer) -> Request {
        if self.is_simulated() {
            return self.receive_simulated(from, envelope, buffer);
        }
        let state = &mut *self.state();
        let receive = state.requests.add(Stage::Posted, from, envelope, buffer);
        match state.unexpected.find(envelope) {
            None => state.posted.push(&mut state.requests, receive.index()),
            Some(found) => state.deliver_unexpected(found, receive.index()),
        }
        receive
    }

    #[inline(always)]
    pub fn receive_blocking(&self, from: Option<Peer>, envelope: Envelope, buffer: &Buffer) -> Outcome {
        let at_once = from.and_then(
            #[inline(always)]
            |peer| self.receive_unposted(peer, envelope, buffer),
        );
        at_once.unwrap_or_else(|| self.receive_posted(from, envelope, buffer))
    }

    /// Receives an eager message that fits and is next in its sender's queue, or soon will be, with no request.
    #[inline(always)]
    pub fn receive_unposted(&self, from: Peer, wanted: Envelope, buffer: &Buffer) -> Option<Outcome> {
        let state = &mut *self.state();
        if state.unexpected.find(wanted).is_some() || !state.outbox.stalled.is_empty() {
            return None;
        }
        let (mut inlet, packet) = state.shm.await_packet(from.0, state.limits.looks_before_posting)?;
        let (sent, len) = (Envelope::of(packet.header), packet.len);
        let is_wanted = packet.header.kind == wire::EAGER && wanted.accepts(sent) && buffer.fits(len);
        if !is_wanted || state.posted.wants(&state.requests, sent) {
            return None;
        }
        // SAFETY: the length is within both the buffer and the payload.
        unsafe { buffer.unpack(0, packet.payload, len) };
        inlet.pop();
        inlet.finish();
        Some(Outcome { source: sent.source, tag: sent.tag, len, ..Outcome::DONE })
    }

    /// Starts a receive that only has to be posted.
    #[inline(always)]
    pub fn post_plainly(&self, from: Peer, envelope: Envelope, buffer: &Buffer) -> Option<Request> {
        let state = &mut *self.state();
        (state.unexpected.len() == 0 && state.requests.has_vacancy() && !self.is_simulated()).then(
            #[inline(always)]
            || {
                let receive = state.requests.add(Stage::Posted, Some(from), envelope, buffer);
                state.posted.push(&mut state.requests, receive.index());
                receive
            },
        )
    }

    #[inline(never)]
    fn receive_posted(&self, from: Option<Peer>, envelope: Envelope, buffer: &Buffer) -> Outcome {
        self.wait(self.receive(from, envelope, buffer))
    }

    /// Describes the message that a receive would take now. It makes no progress.
    pub fn probe(&self, envelope: Envelope) -> Option<Outcome> {
        let state = self.state();
        state.unexpected.find(envelope).map(|found| state.unexpected.get(found).outcome())
    }

    /// As `probe`, and hides the message from all receives but `receive_claimed`.
    pub fn claim(&self, envelope: Envelope) -> Option<Message> {
        let state = &mut *self.state();
        state.unexpected.find(envelope).map(|found| state.take_unexpected(found))
    }

    pub fn receive_claimed(&self, message: Message, buffer: &Buffer) -> Request {
        let state = &mut *self.state();
        let receive = state.requests.add(Stage::Receiving, Some(message.from), message.envelope, buffer);
        state.deliver(message, receive.index());
        receive
    }

    /// Drops a claimed message, and releases its sender.
    pub fn discard(&self, message: Message) {
        if let Body::Offered(offer) = message.body {
            self.state().notify(message.from, Note::about(wire::TAKEN, offer.token));
        }
    }

    /// Waits until `probe` finds a message.
    pub fn await_arrival(&self, from: Option<Peer>, envelope: Envelope) -> Result<(), Box<Failure>> {
        let has_arrived = || self.state().unexpected.find(envelope).is_some();
        let lost = || from.filter(|&peer| self.is_lost(peer));
        self.wait_on(|| Awaited::Arrival { from, envelope }, || has_arrived() || lost().is_some())?;
        match lost() {
            Some(peer) if !has_arrived() => Err(Box::new(self.loss_of(peer))),
            _ => Ok(()),
        }
    }
}

impl State {
    #[inline(never)]
    pub(crate) fn deliver_unexpected(&mut self, found: u32, receive: u32) {
        let message = self.take_unexpected(found);
        self.deliver(message, receive);
    }

    #[inline]
    fn deliver(&mut self, message: Message, receive: u32) {
        let bytes: &[_] = match &message.body {
            Body::Offered(offer) => return self.accept(receive, message.from, message.envelope, *offer),
            Body::Short(bytes) => bytes,
            Body::Long(bytes) => bytes,
        };
        // SAFETY: the body holds the whole message.
        unsafe { self.fill(receive, message.envelope, bytes.as_ptr().cast(), message.len) };
    }

    #[inline]
    fn take_unexpected(&mut self, found: u32) -> Message {
        let message = self.unexpected.remove(found);
        // Half the limit, so that the flag, which senders cache, does not change with every message.
        if self.is_congested && self.unexpected.payload() <= self.limits.unexpected_payload / 2 {
            self.set_congested(false);
        }
        message
    }
}
