//! What each of the scheduler's letters does.

use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::cross_memory;
use tutti_transport::sim::Letter;
use tutti_transport::{Header, Packet};

use super::{RECEIVE, token_of};
use crate::engine::State;
use crate::requests::Stage;
use crate::unexpected::Body;
use crate::wire::{self, Note, Offer};
use crate::{Message, Outcome, Peer, Request};

impl State {
    /// Returns whether any had come.
    pub(crate) fn read_letters(&mut self) -> bool {
        let Some(inbox) = self.sim().mailbox.collect() else { return false };
        let sim = self.sim();
        (sim.blocked, sim.is_serving) = (None, true);
        sim.mailbox.advance(0.0);
        inbox.read(|letter, payload| self.on_letter(letter, payload));
        if !self.outbox.stalled.is_empty() {
            self.flush();
        }
        self.sim().is_serving = false;
        true
    }

    fn on_letter(&mut self, letter: Letter, payload: &[u8]) {
        let packet = |from, header| Packet { from, header, payload: payload.as_ptr(), len: payload.len() };
        let data = |token| packet(0, Header { kind: wire::DATA, words: [token, 0] });
        match letter {
            Letter::Offer { from, label, message, len } => {
                let (len, token) = (len as usize, token_of(message));
                let body = Body::Offered(Offer { token, len, address: 0 });
                self.unexpected.push(Message { from: Peer(from), envelope: label.into(), len, body });
            }
            Letter::Withdraw { label, message } => {
                let token = token_of(message);
                let is_it = |it: &Message| matches!(it.body, Body::Offered(offer) if offer.token == token);
                if let Some(found) = self.unexpected.find_where(label.into(), is_it) {
                    let from = self.unexpected.remove(found).from;
                    self.notify(from, Note::about(wire::CANCELLED, token));
                }
            }
            Letter::Arrived { is_detached, from, label, token, len, send, address, carried } => {
                let (receive, from) = (Request::from_token(token), Peer(from));
                match self.requests.stage_of(receive) {
                    Stage::Posted => self.posted.remove(&mut self.requests, receive.index()),
                    Stage::Receiving => {}
                    // The receive has been given up.
                    _ if carried < len => return self.notify(from, Note::about(wire::TAKEN, send)),
                    _ => return,
                }
                let entry = &mut self.requests[receive.index()];
                (entry.stage, entry.peer, entry.position) = (Stage::Receiving, Some(from), 0);
                entry.outcome = Outcome::received(label.into(), len as usize, &entry.buffer);
                let mailbox = self.sim().mailbox;
                if is_detached {
                    mailbox.advance(mailbox.overhead(RECEIVE, len as usize));
                }
                if carried == len {
                    self.on_data(&data(token));
                } else if self.copy_from_sender(receive, from, address as usize) {
                    self.notify(from, Note::about(wire::TAKEN, send));
                    self.complete(receive.index());
                } else {
                    self.accept(
                        receive.index(),
                        from,
                        label.into(),
                        Offer { token: send, len: len as usize, address: 0 },
                    );
                }
            }
            Letter::More { token } => self.on_data(&data(token)),
            Letter::Sent { token } => self.on_note(self.me, Note::about(wire::TAKEN, token)),
            Letter::Cancelled { token } => {
                let request = Request::from_token(token);
                if matches!(self.requests.stage_of(request), Stage::Posted | Stage::Offered) {
                    self.complete_cancelled(request.index());
                }
            }
            Letter::Packet { from, header } => self.on_far_packet(&packet(from, header)),
            Letter::Nudge => {}
            Letter::Alarm { token, in_flight } => {
                self.sim().alarms.entry(token).and_modify(|alarm| *alarm = Some(in_flight == 0));
                return;
            }
        }
        if !matches!(letter, Letter::Packet { .. }) {
            self.sim().polling_since = None;
        }
    }

    fn copy_from_sender(&mut self, receive: Request, from: Peer, address: usize) -> bool {
        let pid = self.sim().mailbox.hall().slot(from.0).pid.load(Relaxed);
        let entry = &self.requests[receive.index()];
        // SAFETY: the outcome's length is within the buffer.
        let copy = |start| unsafe { cross_memory::read(pid, address, start, entry.outcome.len).is_ok() };
        self.limits.single_copy && address != 0 && entry.buffer.contiguous().is_some_and(copy)
    }
}
