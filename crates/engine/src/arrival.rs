//! What each packet does when it arrives.

use tutti_transport::Packet;

use crate::engine::State;
use crate::outbox::Stream;
use crate::requests::Stage;
use crate::unexpected::Body;
use crate::wire::{self, Note, Offer};
use crate::{Envelope, Failure, Message, Outcome, Peer, Request, Way};

/// The most packets taken from one queue in a row, so that a busy sender starves no other.
const TURN: usize = 256;
/// In a burst, slots are fetched this far ahead.
const LOOK_AHEAD: u32 = 6;

impl State {
    /// Handles packets that have arrived, and returns whether there were any.
    #[inline(always)]
    pub(crate) fn poll_inlets(&mut self) -> bool {
        let mut has_received = false;
        let mut inlet = 0;
        while inlet < self.shm.inlets() {
            if self.shm.has_packet(inlet) {
                self.take_turn(inlet);
                has_received = true;
            }
            inlet += 1;
        }
        if self.far.net.is_some() {
            has_received |= self.poll_far();
        }
        has_received
    }

    #[inline(never)]
    fn take_turn(&mut self, inlet: usize) {
        self.may_post_more = false;
        let mut left = TURN;
        loop {
            left = self.take_burst(inlet, left);
            if left == 0 || self.may_post_more && self.posted.is_empty() {
                return;
            }
            let Some(packet) = self.shm.peek(inlet) else { return };
            let envelope = Envelope::of(packet.header);
            if packet.header.kind == wire::EAGER
                && let Some(receive) = self.posted.take(&mut self.requests, envelope)
            {
                // SAFETY: the packet has not been consumed.
                unsafe { self.fill(receive, envelope, packet.payload, packet.len) };
            } else if self.may_post_more {
                // A packet that stays in the queue until its receive is posted is copied once instead of twice.
                return;
            } else {
                self.handle_other(inlet);
            }
            self.shm.consume(inlet);
            left -= 1;
            if self.may_post_more && self.posted.is_empty() {
                return;
            }
        }
    }

    /// Takes eager messages for as long as each has a plain receive, and returns how many of `left` remain.
    #[inline(always)]
    fn take_burst(&mut self, inlet: usize, mut left: usize) -> usize {
        let (mut inlet, at_first) = (self.shm.inlet(inlet), left);
        while left != 0
            && !self.posted.is_empty()
            && let Some(packet) = inlet.peek().filter(|packet| packet.header.kind == wire::EAGER)
            && let (sent, len) = (Envelope::of(packet.header), packet.len)
            && let Some((receive, entry)) = self.posted.take_plain(&mut self.requests, sent, len)
        {
            match at_first - left {
                0 => {}
                1 => (1..=LOOK_AHEAD).for_each(|distance| inlet.look_ahead(distance)),
                _ => inlet.look_ahead(LOOK_AHEAD),
            }
            (entry.outcome.source, entry.outcome.tag, entry.outcome.len) = (sent.source, sent.tag, len);
            entry.stage = Stage::Complete;
            // SAFETY: the receive has room, and the packet has not been popped.
            unsafe { entry.buffer.unpack(0, packet.payload, len) };
            self.may_post_more |= receive == self.awaited;
            inlet.pop();
            left -= 1;
        }
        if left != at_first {
            inlet.finish();
            self.may_post_more |= self.posted.is_empty();
        }
        left
    }

    /// Looks at the packet again, so that the common case can keep it in registers.
    #[inline(never)]
    fn handle_other(&mut self, inlet: usize) {
        let Some(packet) = self.shm.peek(inlet) else { return };
        match packet.header.kind {
            wire::EAGER => self.keep(&packet),
            wire::DATA => self.on_data(&packet),
            wire::REMOTE => self.on_remote(&packet),
            // SAFETY: every other kind is sent as a note.
            _ => self.on_note(Peer(packet.from), unsafe { Note::read(&packet) }),
        }
    }

    #[inline(always)]
    pub(crate) fn keep(&mut self, packet: &Packet) {
        // SAFETY: the packet has not been consumed.
        let body = unsafe { Body::copy_of(packet.payload, packet.len) };
        let envelope = Envelope::of(packet.header);
        self.unexpected.push(Message { from: Peer(packet.from), envelope, len: packet.len, body });
        if !self.is_congested && self.unexpected.payload() > self.limits.unexpected_payload {
            self.set_congested(true);
        }
    }

    pub(crate) fn set_congested(&mut self, is_congested: bool) {
        self.is_congested = is_congested;
        self.shm.set_congested(is_congested);
        if !is_congested {
            self.release_throttled();
        }
    }

    /// Completes a receive with a whole message.
    ///
    /// # Safety
    /// `data` must be readable for `len` bytes.
    #[inline(always)]
    pub(crate) unsafe fn fill(&mut self, receive: u32, envelope: Envelope, data: *const u8, len: usize) {
        let entry = &mut self.requests[receive];
        if entry.buffer.fits(len) {
            (entry.outcome.source, entry.outcome.tag, entry.outcome.len) = (envelope.source, envelope.tag, len);
        } else {
            entry.outcome = Outcome::received(envelope, len, &entry.buffer);
        }
        // SAFETY: the length is within both the buffer and the data.
        unsafe { entry.buffer.unpack(0, data, entry.outcome.len) };
        self.complete(receive);
    }

    #[inline(always)]
    pub(crate) fn on_data(&mut self, packet: &Packet) {
        let receive = Request::from_token(packet.header.words[0]);
        if self.requests.stage_of(receive) != Stage::Receiving {
            if receive.token() == 0 {
                self.on_remote_data(packet);
            }
            return;
        }
        let entry = &mut self.requests[receive.index()];
        let offset = entry.position as usize;
        let len = packet.len.min(entry.outcome.len - offset);
        // SAFETY: the outcome's length is within the buffer, and the packet has not been consumed.
        unsafe {
            let unpack = || entry.buffer.unpack(offset, packet.payload, len);
            match entry.buffer.contiguous() {
                // A socket may have been read straight into the buffer.
                Some(start) if start.wrapping_add(offset).cast_const() == packet.payload => {}
                Some(_) if self.shm.has_rank(packet.from) => self.contest.copy(Way::Stream, len, unpack),
                _ => unpack(),
            }
        }
        entry.position += len as u64;
        if offset + len == entry.outcome.len {
            self.complete(receive.index());
        }
    }

    #[inline(never)]
    pub(crate) fn on_note(&mut self, from: Peer, note: Note) {
        let [token, other_token] = note.header.words;
        let request = Request::from_token(token);
        match (note.header.kind, self.requests.stage_of(request)) {
            (wire::OFFER, _) => self.on_offer(from, Envelope::of(note.header), note.as_offer()),
            (wire::CANCEL, _) => self.on_cancel(from, Envelope::of(note.header), note.as_offer()),
            (wire::GRANT, Stage::Offered) => {
                let entry = &mut self.requests[request.index()];
                (entry.stage, entry.position) = (Stage::Streaming, 0);
                let len = entry.buffer.len().min(note.payload[0] as usize);
                let is_mutual = note.payload[2] != 0;
                if note.payload[1] == 0 || !self.send_bulk(request, other_token, len) {
                    self.outbox
                        .push_stream(from, Stream { send: request, receive: other_token, len, is_awaited: !is_mutual });
                }
            }
            (wire::GRANT, _) => self.notify(from, Note::about(wire::WITHDRAWN, other_token)),
            (wire::ASSIST, Stage::Offered) => {
                self.assist(request.index(), from, other_token, note.payload.map(|word| word as usize));
            }
            (wire::ASSISTED, Stage::Assisted) => self.on_assisted(request.index(), from, other_token != 0),
            (wire::TAKEN, Stage::Offered) if other_token > self.requests[request.index()].position => {}
            (wire::TAKEN, Stage::Offered | Stage::Streaming) => self.complete(request.index()),
            (wire::CANCELLED, Stage::Offered) => self.complete_cancelled(request.index()),
            (wire::WITHDRAWN, Stage::Receiving) => self.fail(request.index(), Failure::Abandoned),
            (wire::CONGESTED, _) if token == 0 => _ = self.far.congested.remove(&from),
            (wire::CONGESTED, _) => _ = self.far.congested.insert(from),
            // The request has been given up meanwhile.
            _ => {}
        }
    }

    fn on_offer(&mut self, from: Peer, envelope: Envelope, offer: Offer) {
        match self.posted.take(&mut self.requests, envelope) {
            Some(receive) => self.accept(receive, from, envelope, offer),
            None => self.unexpected.push(Message { from, envelope, len: offer.len, body: Body::Offered(offer) }),
        }
    }

    fn on_cancel(&mut self, from: Peer, envelope: Envelope, offer: Offer) {
        let is_it = |message: &Message| matches!(message.body, Body::Offered(kept) if kept.token == offer.token);
        if let Some(found) = self.unexpected.find_where(envelope, |message| message.from == from && is_it(message)) {
            self.unexpected.remove(found);
            self.notify(from, Note::about(wire::CANCELLED, offer.token));
        }
    }
}
